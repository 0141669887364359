"""contrastlab estimate."""

import json
import sys
from argparse import Namespace

from tabulate import tabulate

from contrastlab.config.sources import command_line_settings
from contrastlab.pipeline.banner import banner
from contrastlab.pipeline.build import DEFAULT_TARGET, Build
from contrastlab.pipeline.estimate import (
    Cost,
    Total,
    cost_in_words,
    job_costs,
    peak_memory_gb,
    wall_hours,
)
from contrastlab.pipeline.timings import slowness


def estimate(options: Namespace) -> None:
    build, targets = Build(command_line_settings(options)), options.targets or [DEFAULT_TARGET]
    jobs = build.foreseen(file for target in targets for file in build.files_of(target))
    print(banner(build, targets), file=sys.stderr)
    costs, by_step = job_costs(jobs, build, slowness()), dict[str, list[Cost]]()
    for job, cost in zip(jobs, costs, strict=True):
        step = job.rule if job.rebuilt_when_stale else job.step.partition("/")[0]
        by_step.setdefault(step, []).append(cost)
    totals = {step: Total.of(of_step) for step, of_step in by_step.items()}
    if options.json:
        report = {
            "preset": build.settings.preset,
            "cores": options.cores,
            "hours": wall_hours(costs, options.cores),
            "memory_gb": peak_memory_gb(costs, options.cores),
            **Total.of(costs)._asdict(),
            "steps": {step: total._asdict() for step, total in totals.items()},
        }
        print(json.dumps(report, indent=2))
    elif not jobs:
        print("Nothing is left to build.")
    else:
        rows = [[step, *total] for step, total in (totals | {"all": Total.of(costs)}).items()]
        columns = ["Step", "Jobs", "Core-hours", "Largest job (GB)", "Disk (GB)"]
        print(tabulate(rows, columns, "github", ["", "", ",.3f", ".1f", ".3f"], intfmt=","))
        print(f"\nIt {cost_in_words(costs, options.cores)}")
