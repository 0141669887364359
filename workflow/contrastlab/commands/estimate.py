"""contrastlab estimate."""

import json
import os
import sys
from argparse import Namespace
from typing import Any

import torch
from tabulate import tabulate

from contrastlab.commands.options import overrides_of
from contrastlab.config.load import banner
from contrastlab.config.machine import JOBS_PER_GPU
from contrastlab.estimate.pending import after_tuning, dry_run
from contrastlab.estimate.totals import Total, hours, memory_gb
from contrastlab.estimate.trials import costs
from contrastlab.workspace.build import Build


def estimate(options: Namespace) -> None:
    build = Build(overrides_of(options))
    settings, jobs = build.settings, dry_run(options.targets, options.configfile, options.config)
    jobs += after_tuning(jobs, build.plan, build.first)
    print(banner(build.loaded), file=sys.stderr)

    os.environ[JOBS_PER_GPU] = str(settings.jobs_per_gpu)
    found = costs(jobs, build.plan, build.second.plan, options.cores) if jobs else []
    by_step = {
        step: Total.of([cost for job, cost in zip(jobs, found, strict=True) if job.step == step])
        for step in dict.fromkeys(job.step for job in jobs)
    }
    report = {
        "preset": settings.preset,
        "cores": options.cores,
        "hours": hours(found, options.cores, settings.jobs_per_gpu * torch.cuda.device_count()),
        "memory_gb": memory_gb(found, options.cores),
        **Total.of(found)._asdict(),
        "steps": {step: total._asdict() for step, total in by_step.items()},
    }
    print(json.dumps(report, indent=2) if options.json else _in_words(report))


def _in_words(report: dict[str, Any]) -> str:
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
