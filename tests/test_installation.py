"""contrastlab as a user installs it, away from the checkout."""

import os
import subprocess
import sys
import sysconfig

import pandas as pd
import pytest

from tests.builds import SMALL, TABLE, copy_project

pytestmark = pytest.mark.slow


def call(*command, **how):
    done = subprocess.run(command, capture_output=True, text=True, **how)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout + done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_command_builds_in_an_empty_folder(source, tmp_path):
    os.environ.pop("PYTHONPATH", None)
    project, new = copy_project(tmp_path / "project"), tmp_path / "new env"
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-build-isolation"]
    if source == "wheel":
        call(*pip, "wheel", *offline, "--wheel-dir", tmp_path, project)
        [package] = tmp_path.glob("*.whl")
    else:
        author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        for words in (["init"], ["add", "."], [*author, "commit", "-m", "all"]):
            call("git", *words, cwd=project)
        package = f"git+{project.as_uri()}"

    # The dependencies are borrowed, to spare minutes. contrastlab itself is not.
    call(sys.executable, "-m", "venv", "--without-pip", new)
    [site] = new.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(new / "bin/python", "-m", "pip", "install", *offline, "--ignore-installed", package)
    project.rename(tmp_path / "gone")

    (folder := tmp_path / "an empty folder").mkdir()
    config = [*SMALL, "training={epochs: 1}", "table3={methods: cswm}", "compute=dense"]
    run = [new / "bin/contrastlab", "run", TABLE, "--cores", "2"]
    output = call(*run, "--printshellcmds", "--config", *config, "pictures=false", cwd=folder)
    assert f"Snakefile: {site}" in output
    assert "python -m contrastlab.pipeline.run_job" in output, "the option reached Snakemake"
    assert pd.read_csv(folder / TABLE)["model"].tolist() == ["cswm"]
    for name in ("profiles/default", "workflow/profiles/slurm"):
        assert (site / "contrastlab/project" / name / "config.yaml").exists()
