"""Runs real Snakemake in a folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from unittest import mock

from contrastlab.jobs.names import PLANNED_CODE, digest_on_disk
from contrastlab.pipeline import run_job
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.snakemake_hooks import command_of
from contrastlab.progress import log
from tests.samples import ROOT

TABLE = "results/table3.csv"
SMALL = ("preset=smoke", "games=pong", "slots=3", "seeds=1", "device=cpu")
SMALL += ("full_atari={policy: random}", "training={epochs: 30}")


def command(*config, target=TABLE, cores=2, project=ROOT, options=()):
    start = [
        sys.executable,
        "-m",
        "snakemake",
        *target.split(),
        "--snakefile",
        project / "Snakefile",
    ]
    return [*start, "--cores", str(cores), *options, *["--config"] * bool(config), *config]


def known_digests(project):
    """Saves each command a second of reading the source, unless that is an edited copy."""
    return {PLANNED_CODE: _digests()} if project == ROOT else {}


@cache
def _digests():
    return json.dumps({step: digest_on_disk(step) for step in Build({"preset": "smoke"}).steps()})


def snakemake(folder, *config, dry=False, fails=False, options=(), **how):
    options = [*options, *["--dry-run", "--printshellcmds"] * dry]
    done = subprocess.run(
        command(*config, options=options, **how),
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | known_digests(how.get("project", ROOT)),
        text=True,
    )
    assert bool(done.returncode) == fails, done.stdout[-4000:]
    return done.stdout


def run_in_process(build, target):
    """Runs the jobs behind a target here, in the current folder, which saves seconds for each."""
    waiting = build.pending(build.files_of(target))
    while waiting:
        unmade = {job.output for job in waiting}
        waiting.remove(job := next(j for j in waiting if unmade.isdisjoint(j.needs())))
        Path(job.log).parent.mkdir(parents=True, exist_ok=True)
        with (
            mock.patch.object(
                sys, "argv", ["run_job", *command_of(job, build.graph), "--log", job.log]
            ),
            mock.patch.object(log, "handlers", []),
        ):
            run_job.main()


def copy_project(folder, *edits):
    """Each edit is a file under workflow/, and text to add at its end."""
    for name in ("workflow", "profiles", "envs"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("Snakefile", "config.yaml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for name, text in edits:
        with (folder / "workflow" / name).open("a") as file:
            file.write(text)
    return folder


def wait_for(condition, seconds=600):
    """Its first true value. The limit only keeps a broken test from hanging."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.05)
    return value


def contrastlab(folder, *arguments, project=ROOT):
    """What the command prints."""
    paths = filter(None, [str(project / "workflow"), os.getenv("PYTHONPATH")])
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | known_digests(project)
    command = [sys.executable, "-m", "contrastlab", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=variables)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def jobs(output):
    """The counts in Snakemake's table of jobs."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)}


def rules_besides(*left_out):
    """The names of the rules that run jobs."""
    text = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    return set(re.findall(r"^(?:rule|checkpoint) (\w+):", text, re.MULTILINE)) - set(left_out)
