"""A built-in method gets nothing that a user's cannot."""

import ast
import contextlib
import shutil
from pathlib import Path

import pytest
import torch

import contrastlab as cl
from contrastlab.config.load import PACKAGE
from contrastlab.config.methods import BASE_OF, METHODS
from contrastlab.config.sources import overlay, user_settings
from contrastlab.interface.trainings import write_model
from contrastlab.pipeline.build import Build
from tests.pinned.test_pins import RESULTS
from tests.pinned.tiny_build import agrees, summarise

FILES = [path for kind in ("methods", "scores", "worlds") for path in (PACKAGE / kind).glob("*.py")]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_it_uses_only_what_the_package_exports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            assert not node.module.startswith("contrastlab")
        elif isinstance(node, ast.Import):
            assert not any(alias.name.startswith("contrastlab.") for alias in node.names)
        elif isinstance(node, ast.Attribute):
            assert ast.unparse(node.value) != "cl" or node.attr in cl.__all__
            assert not node.attr.startswith("_") or node.attr == "__init__"


@pytest.fixture(scope="module")
def trainings(tiny):
    """For each method, the job of a run whose weights are pinned."""
    found = {}
    with contextlib.chdir(tiny[0]):
        for job in Build(user_settings()).graph.jobs.values():
            job = job.with_seed("0")
            if job.rule in ("train", "pretrain") and not job.spec.method.part:
                pinned = job.output.removeprefix("results/") in RESULTS
                found |= {job.spec.method.name: job} if pinned else {}
    return found


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(METHODS.keys() - {*BASE_OF.values()}))
def test_copy_of_its_file_gives_its_pinned_result(name, tiny, trainings, tmp_path, monkeypatch):
    monkeypatch.chdir(tiny[0])
    job, (module, _, class_name) = trainings[name], METHODS[name].place.partition(":")
    copy = shutil.copy(PACKAGE / f"methods/{module}.py", tmp_path / "mine.py")
    key = "world_model_method" if job.rule == "train" else "encoder_method"
    entry = {key: f"{copy}:{class_name}", "options": job.spec.method.options}
    experiment = {"copy": {"datasets": ["pong"], "methods": [entry]}}
    build = Build(overlay(user_settings(), {"experiments": experiment}))
    method = build.graph.specs[build.outputs["experiments/copy"].rows[0].run].method
    assert method.name is None

    out, pinned = tmp_path / Path(job.output).name, job.output.removeprefix("results/")
    inputs = {key: Path(path) for key, path in job.inputs.items() if key != "validation"}
    spec = job.spec.model_copy(update={"method": method})
    torch.set_default_dtype(torch.float64)
    try:
        write_model(spec, seed=0, device=torch.device("cpu"), out=out, **inputs)
    finally:
        torch.set_default_dtype(torch.float32)
    assert agrees(pinned, RESULTS[pinned], summarise(out))
