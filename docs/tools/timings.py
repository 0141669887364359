"""Writes the timings that `contrastlab estimate` starts from: python -m docs.tools.timings FILE...

Trainings at the larger presets come from the record. Each FILE is the results/logs/timings.csv of
a build on the reference machine.
"""

import csv
import json
import sys
from pathlib import Path
from statistics import median
from typing import Any

from contrastlab.config.load import PROJECT
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.timings import RECORDED_TIMINGS, Work, read_timings, work_of

SETTINGS: list[dict[str, Any]] = [
    {"preset": "paper", "full_atari": {"policy": "published"}},
    {"preset": "overnight"},
]


def main(files: list[str]) -> None:
    seconds: dict[Work, list[float]] = {}
    for graph in (Build(overrides).graph for overrides in SETTINGS):
        for job in graph.jobs.values():
            pattern = job.output.removeprefix("results/").rpartition("/")[0].replace("{seed}", "*")
            for path in (
                (PROJECT / "results/recorded").glob(f"{pattern}/run.json") if job.beside else ()
            ):
                run = json.loads(path.read_text())
                cores = job.spec.a3c.workers if job.rule == "train_agent" else run["threads"]
                seconds.setdefault(work_of(job, graph), []).append(run["seconds"] * cores)
    for work, taken in (timing for file in files for timing in read_timings(Path(file))):
        seconds.setdefault(work, []).append(taken)
    with RECORDED_TIMINGS.open("w", newline="") as file:
        rows = ([*work, round(median(taken), 2)] for work, taken in sorted(seconds.items()))
        csv.writer(file, lineterminator="\n").writerows([[*Work._fields, "core_seconds"], *rows])


if __name__ == "__main__":
    main(sys.argv[1:])
