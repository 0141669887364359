"""A user's losses, miners, modules, methods and frozen encoders, as rows of an experiment."""

import gc
import runpy
import shutil
import sys

import pandas as pd
import pytest
import torch

from contrastlab.config.sources import parse_overrides, user_settings
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.preflight import try_jobs
from contrastlab.training.plugins import UserCode
from tests.builds import jobs, run_in_process, snakemake
from tests.samples import ROOT, build_of
from tests.training.test_resume import at_step, terminate

CONFIG = ("preset=smoke", "seeds=1", "pictures=false")
EXAMPLES = ["custom_loss", "hard_negatives", "outside_encoder"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copy(ROOT / "tests/pinned/project/plugins.py", tmp_path)
    torch.save(torch.randn(8, 21 * 16), tmp_path / "weights.pt")
    return tmp_path


def build_with(*methods, datasets="pong", **experiment):
    entry = {"datasets": datasets, "methods": list(methods), **experiment}
    return build_of(seeds=1, pictures=False, experiments={"mine": entry})


def runs_of(*methods, **experiment):
    return [row.run for row in build_with(*methods, **experiment).output("experiments/mine").rows]


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_is_short(name):
    texts = [path.read_text() for path in (ROOT / "examples" / name).glob("*.*")]
    assert sum(text.count("\n") for text in texts) <= 30


@pytest.mark.outputs
@pytest.mark.parametrize(
    ("name", "method"), [*zip(EXAMPLES, ["batch_nce", "hardest", "thumbnails"], strict=True)]
)
def test_example_runs(name, method, folder):
    shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True)
    run_in_process(Build(user_settings(parse_overrides(CONFIG))), "experiments")
    [table] = map(pd.read_csv, folder.glob("results/experiments/*/table.csv"))
    assert table["method"][1] == method
    assert table.filter(like="_mean").notna().all(axis=None)


@pytest.mark.slow
def test_probing_example_prints_what_its_experiment_gives(folder, capsys, monkeypatch):
    shutil.copy(ROOT / "examples/outside_encoder/thumbnails.py", folder)
    monkeypatch.setattr(sys, "argv", ["thumbnails.py", "smoke"])
    runpy.run_path("thumbnails.py", run_name="__main__")
    printed = capsys.readouterr().out
    assert "player_x" in printed
    run_in_process(
        build_with({"frozen": "thumbnails.py:thumbnails"}, datasets="boxing"), "experiments"
    )
    f1 = pd.read_csv("results/experiments/mine/table.csv")["f1_mean"].item()
    assert float(printed.splitlines()[-1].split()[3]) == pytest.approx(f1, abs=1e-5)


@pytest.mark.slow
def test_mistake_stops_the_build_before_any_job(tmp_path):
    folder = shutil.copytree(ROOT / "examples/custom_loss", tmp_path / "idea")
    code = folder / "batch_nce.py"
    code.write_text(code.read_text().replace("targets)", "targets, reduction='none')"))
    output = snakemake(folder, *CONFIG, target="experiments", fails=True)
    assert "contrastlab: batch_nce.py:batch_nce: the loss must be a scalar tensor" in output
    assert "Traceback" not in output
    assert jobs(output)["train"] == 2
    assert not (folder / "results/data").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("datasets", "methods"),
    [
        (
            "shapes",
            [{"encoder": "plugins.py:Pooled"}, {"world_model_method": "plugins.py:Inverse"}],
        ),
        (
            "boxing",
            [
                {"encoder_method": "plugins.py:Slowness"},
                {"frozen": "plugins.py:projection", "weights": "weights.pt"},
            ],
        ),
    ],
)
def test_custom_modules_are_scored_and_tested_like_built_in_ones(
    folder, datasets, methods, monkeypatch
):
    # Each real job starts without the classes that an earlier one defined.
    monkeypatch.setattr(gc, "freeze", gc.collect)
    planning = {"planning": True} if datasets == "shapes" else {}
    build = build_with(*methods, datasets=datasets, seeds=2, **planning)
    run_in_process(build, "experiments")
    tests = pd.read_csv("results/experiments/mine/welch.csv")
    assert set(tests["seeds"]) == {2}
    assert tests["difference"].any()
    assert ("success_10" in set(tests["score"])) == bool(planning)


@pytest.mark.slow
def test_frozen_encoder_is_tried_before_its_data_is_collected(folder):
    torch.save(torch.randn(8, 5), "weights.pt")
    build = build_with(
        {"frozen": "plugins.py:projection", "weights": "weights.pt"}, datasets="boxing"
    )
    with pytest.raises(ContrastlabError, match=r"plugins.py, line \d+: RuntimeError"):
        try_jobs(build, [f"results/{build.output('experiments/mine').paths()[0]}"])


def test_a_file_neither_seeds_the_run_nor_hides_its_classes(folder):
    (folder / "mine.py").write_text(
        "import torch, contrastlab as cl\n"
        "torch.manual_seed(7)\n"
        "class Mine(cl.WorldModelMethod):\n"
        "    def __init__(self, spec, data):\n"
        "        super().__init__(spec, data)\n"
        "        class Inner(torch.nn.Module):\n"
        "            def __init__(self, architecture): super().__init__()\n"
        "            def forward(self, code, action): return code\n"
        "        self.set_transition(Inner)\n"
        "    def loss(self, batch, rng): pass\n"
    )
    build, seed = build_with({"world_model_method": "mine.py:Mine"}), torch.initial_seed()
    [run] = runs_of({"world_model_method": "mine.py:Mine"})
    UserCode.load(build.graph.specs[run].method.code)
    assert torch.initial_seed() == seed
    with pytest.raises(ContrastlabError, match="Inner at the top level of the file"):
        try_jobs(build, [f"results/runs/{run}/seed0/model.pt"])


def test_a_swept_option_goes_to_the_methods_that_take_it(folder):
    methods = {"loss": "plugins.py:absolute"}, {"transition": "plugins.py:Shift"}
    assert len(runs_of(*methods, sweep={"options.margin": [1, 2]})) == 3
    with pytest.raises(ContrastlabError, match="did you mean margin"):
        runs_of(*methods, sweep={"options.margn": [1, 2]})


def test_an_edit_renames_only_the_runs_that_use_it(folder):
    methods = ["cswm", {"loss": "plugins.py:absolute"}, {"transition": "plugins.py:Shift"}]
    methods += [{"encoder": "plugins.py:Pooled"}, {"world_model_method": "plugins.py:Inverse"}]
    code = folder / "plugins.py"
    for old, new, renamed in [
        (".abs()", ".square()", [1]),
        ("AvgPool2d(5)", "MaxPool2d(5)", [3, 4]),
    ]:
        before = runs_of(*methods)
        code.write_text(code.read_text().replace(old, new))
        assert [n for n, run in enumerate(runs_of(*methods)) if run != before[n]] == renamed


def test_options_bases_and_weights_make_other_runs(folder):
    loss = {"loss": "plugins.py:absolute"}
    sweep = {"options.margin": [1, 2]}
    assert len({*runs_of(loss, loss | {"base": "C-SWM-TA", "name": "ta"}, sweep=sweep)}) == 4

    frozen = {"frozen": "plugins.py:projection", "weights": "weights.pt"}
    first = runs_of(frozen)
    shutil.copy("weights.pt", "moved.pt")
    assert runs_of(frozen | {"weights": "moved.pt"}) == first
    torch.save(torch.randn(8, 21 * 16), "weights.pt")
    assert runs_of(frozen) != first


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (
            {"loss": "plugins.py:absolut"},
            "plugins.py has no function or class absolut; did you mean",
        ),
        ({"loss": "plugins.py:nearest"}, r"must take \(code, predicted, next_code, negative\)"),
        ({"encoder": "plugins.py:Pooled", "options": {"depth": 2}}, "Pooled has no option depth"),
        ({"miner": "plugins.py:nearest", "base": "cswm_ta"}, "cannot go with cswm_ta"),
        ({"miner": "plugins.py:nearest", "loss": "plugins.py:absolute"}, "exactly one of"),
        ({"world_model_method": "plugins.py:Inverse", "base": "cswm_er"}, "base goes only with"),
        ({"frozen": "plugins.py:projection"}, "projection needs weights"),
        ({"frozen": "plugins.py:projection", "weights": "lost.pt"}, "lost.pt does not exist"),
    ],
)
def test_mistake_in_the_config_is_refused_when_planning(folder, method, message):
    with pytest.raises(ContrastlabError, match=message):
        build_with(method)


@pytest.mark.outputs
def test_spr_example_sees_84x84_colour_frames_and_resumes_exactly(folder):
    shutil.copytree(ROOT / "examples/spr", folder, dirs_exist_ok=True)
    assert (folder / "spr.py").read_text().count("\n") <= 60
    build = Build(user_settings(parse_overrides([*CONFIG, "seeds=1"])))
    run_in_process(build, "experiments")
    table = pd.read_csv(folder / "results/experiments/spr/table.csv")
    assert table[["method", "slots"]].to_numpy().tolist() == [["cswm", 3], ["SPR (ours)", 1]]
    [path] = folder.glob("results/runs/*-SPR-*/seed0/model.pt")
    assert torch.load(path)["architecture"]["image_size"] == (84, 84)
    assert "log/spread" in path.with_name("loss.csv").read_text()

    unbroken, target = path.read_bytes(), str(path.relative_to(folder))
    shutil.rmtree(path.parent)
    with at_step(2, terminate), pytest.raises(SystemExit):
        run_in_process(build, target)
    run_in_process(build, target)
    assert path.read_bytes() == unbroken
