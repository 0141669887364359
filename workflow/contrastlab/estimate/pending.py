"""The jobs that a build would run, as Snakemake's dry run lists them."""

import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from contrastlab.config.load import SNAKEMAKE
from contrastlab.errors import ContrastlabError
from contrastlab.settings.negative_sampling import NegativeSampling
from contrastlab.settings.plan import Plan

COMMAND = re.compile(r"python -m contrastlab\.steps\.(\w+) (.*)")


class Pending(NamedTuple):
    step: str
    flags: dict[str, str]
    """The first value of each."""

    def folder(self, flag: str) -> str:
        """The data set, run or tuning that a flag's path lies in."""
        return Path(self.flags[flag]).parts[2]


def dry_run(targets: Sequence[str], files: Sequence[Path], config: Sequence[str]) -> list[Pending]:
    command = [*SNAKEMAKE, *targets, "--dry-run", "--printshellcmds"]
    for flag, values in [("--configfile", files), ("--config", config)]:
        command += [flag, *map(str, values)] if values else []
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise ContrastlabError(f"Snakemake cannot plan this build:\n{done.stdout.strip()}")
    jobs = []
    for step, rest in COMMAND.findall(done.stdout):
        pairs = pairwise(shlex.split(rest))
        jobs.append(Pending(step, {k[2:]: value for k, value in pairs if k.startswith("--")}))
    return jobs


def after_tuning(jobs: Sequence[Pending], plan: Plan, paper: NegativeSampling) -> Iterator[Pending]:
    """The runs that no dry run can list yet. The middle candidate stands in for the choice."""
    tunings = {job.folder("out") for job in jobs if job.step == "tune"}
    rows = [row for job in paper.reports.values() for row in job.rows if row.tuning in tunings]
    for tuning, scoring, seeds in dict.fromkeys((r.tuning, r.scoring, r.seeds) for r in rows):
        candidates = plan.tunings[str(tuning)].candidates
        name = candidates[len(candidates) // 2].run
        for seed in seeds:
            folder = f"results/runs/{name}/seed{seed}"
            yield Pending(plan.runs[name].step, {"out": folder})
            yield Pending("score", {"job": plan.scorings[scoring].model_dump_json(), "out": folder})
            yield Pending("plot_curve", {})
