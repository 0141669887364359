"""The manual's code blocks work as they are written, and it builds as a site."""

import re
import shlex
import shutil
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from PIL import Image

from contrastlab.cli import main, run
from contrastlab.cli.arguments import parser
from contrastlab.config.sources import command_line_settings
from contrastlab.pipeline.build import Build
from tests.samples import ROOT, walker, write_npz

PAGES = {path.stem: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
BLOCK = re.compile(r'^```(\w+)(?: title="(.*)")?\n((?s:.*?))^```$', re.MULTILINE)
SMOKE = "preset: smoke\n"


def commands_in(block):
    return [shlex.split(line, comments=True) for line in block.splitlines()]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    return tmp_path


@pytest.mark.outputs
def test_tutorial_from_start_to_end(folder, capsys):
    """At the smoke preset. Installing is left to CI itself."""
    for language, title, text in BLOCK.findall(PAGES["tutorial"]):
        if title:
            Path(title).write_text(
                SMOKE * title.endswith(".yaml") + text.replace("epochs: 20", "epochs: 2")
            )
        elif language == "python":
            text = text.replace("../models", str(ROOT / "models"))
            exec(re.sub(r"(cl\.(?:collect|train)\(.*)\)", r"\1, preset='smoke')", text), {})
        elif language == "sh" and not text.startswith(("make", "mkdir")):
            command = text.replace("contrastlab ", f"{shlex.quote(sys.executable)} -m contrastlab ")
            subprocess.run(["sh", "-ec", command], check=True)
    table = pd.read_csv("results/experiments/first/table.csv")
    assert table[["method", "seeds"]].to_numpy().tolist() == [["cswm", 3], ["batch_nce", 3]]
    assert capsys.readouterr().out.count("authors") == 12


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(PAGES.keys() - {"tutorial"}))
def test_python_runs_and_commands_can_be_planned(page, folder):
    """Builds are planned and not run, since some would take weeks."""
    write_npz("walks.npz", walker(stack=1))
    if page == "disagreements":
        shutil.copy(ROOT / "examples/disagreements/contrastlab.yaml", ".")
    Path("photos").mkdir()
    Image.new("L", (8, 8)).save("photos/1.png")
    for language, title, text in BLOCK.findall(PAGES[page]):
        if title:
            Path(title).write_text(text)
            assert title.endswith(".py") or Build(settings_of()).outputs
        elif language == "python":
            exec(text, {"__name__": __name__})
        for words in commands_in(text) if language == "sh" else ():
            check_command(*words)


def settings_of(config=()):
    return command_line_settings(Namespace(configfile=[], config=config))


def check_command(program, *words):
    if program == "make":
        subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)
    elif program == "snakemake" or words[:1] in [("run",), ("extend",)]:
        with mock.patch.object(run, "_profile", return_value=str(run.SLURM_PROFILE)):
            asked = run.ordinary_build(run.snakemake_arguments(words[program != "snakemake" :]))
        build = Build(command_line_settings(asked))
        assert build.pending(file for target in asked.targets for file in build.files_of(target))
    elif words[:1] in [("init",), ("inspect",)]:
        assert main(words) == 0
    elif program == "contrastlab":
        Build(settings_of(getattr(parser().parse_args(words), "config", ())))
    else:
        assert program in ("pip", "sh", "source", "tensorboard") or (ROOT / program).exists()


@pytest.mark.documents
def test_site_builds_with_no_broken_link(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "The idea" in (tmp_path / "index.html").read_text()
