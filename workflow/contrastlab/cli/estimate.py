"""contrastlab estimate."""

import json
import sys
from argparse import Namespace
from typing import Any

import torch
from tabulate import tabulate

from contrastlab.config.sources import command_line_settings
from contrastlab.pipeline.banner import banner
from contrastlab.pipeline.build import DEFAULT_TARGET, Build
from contrastlab.pipeline.estimate import Total, job_costs, peak_memory_gb, wall_hours
from contrastlab.pipeline.timing import Cost


def estimate(options: Namespace) -> None:
    build = Build(command_line_settings(options))
    build.assume_tuning_choices, settings = True, build.settings
    jobs = build.pending(
        f for target in options.targets or [DEFAULT_TARGET] for f in build.files_of(target)
    )
    print(banner(build, options.targets or [DEFAULT_TARGET]), file=sys.stderr)

    costs = job_costs(jobs, build, options.cores) if jobs else []
    by_step: dict[str, list[Cost]] = {}
    for job, cost in zip(jobs, costs, strict=True):
        by_step.setdefault(
            job.rule if job.rebuilt_when_stale else job.step.partition("/")[0], []
        ).append(cost)
    report = {
        "preset": settings.preset,
        "cores": options.cores,
        "hours": wall_hours(
            costs, options.cores, settings.jobs_per_gpu * torch.cuda.device_count()
        ),
        "memory_gb": peak_memory_gb(costs, options.cores),
        **Total.of(costs)._asdict(),
        "steps": {step: Total.of(of_step)._asdict() for step, of_step in by_step.items()},
    }
    print(json.dumps(report, indent=2) if options.json else _as_text(report))


def _as_text(report: dict[str, Any]) -> str:
    if not report["jobs"]:
        return "Nothing is left to build."
    rows = [
        [step, *(total[field] or None for field in Total._fields)]
        for step, total in [*report["steps"].items(), ("all", report)]
    ]
    columns = ["Step", "Jobs", "Core-hours", "Largest job (GB)", "Disk (GB)"]
    table = tabulate(rows, columns, "github", floatfmt=["", "", ",.3f", ".1f", ".3f"], intfmt=",")
    time = report["hours"]
    span = f"{time:,.1f} hours" if time >= 1 else f"{time * 60:.1f} minutes"
    return (
        f"{table}\n\nOn {report['cores']} core(s) like these: about {span}, "
        f"{report['memory_gb']:.1f} GB of memory and {report['disk_gb']:.2f} GB of disk."
    )
