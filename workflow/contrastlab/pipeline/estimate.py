"""Estimates what jobs cost, each from the most similar one that has been timed."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import NamedTuple

from contrastlab.jobs.episodes import data_mb
from contrastlab.jobs.graph import BASE_MB, Job, Plan
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.timings import (
    OWN_TIMINGS,
    RECORDED_TIMINGS,
    Work,
    read_timings,
    work_of,
)

START_SECONDS = 0.6  # of a job, and of Snakemake's work for it
STORED_SHARE = 0.03  # of frames' bytes, once they are compressed
RUN_MB = 3
LATEST = 5  # of equal jobs, so many count


class Cost(NamedTuple):
    seconds: float
    memory_mb: float = 0
    disk_mb: float = 0
    cores: int = 1


class Total(NamedTuple):
    jobs: int
    core_hours: float
    largest_job_gb: float
    disk_gb: float

    @classmethod
    def of(cls, costs: Sequence[Cost]) -> "Total":
        return cls(
            len(costs),
            sum(cost.seconds * cost.cores for cost in costs) / 3600,
            max((cost.memory_mb for cost in costs), default=0) / 1000,
            sum(cost.disk_mb for cost in costs) / 1000,
        )


def job_costs(jobs: Sequence[Job], build: Build, slowness: float) -> list[Cost]:
    """This folder's own timings replace the recorded ones, which are scaled by `slowness`."""
    known = {work: [seconds * slowness] for work, seconds in read_timings(RECORDED_TIMINGS)}
    own: dict[Work, list[float]] = {}
    for work, seconds in read_timings(OWN_TIMINGS):
        own.setdefault(work, []).append(seconds)
    known |= own

    @cache
    def core_seconds(work: Work) -> float:
        nearest = min(known, key=lambda timed: _distance(work, timed))
        scale = work.amount * work.size / (nearest.amount * nearest.size)
        return median(known[nearest][-LATEST:]) * (scale if _are_akin(work, nearest) else 0)

    costs, plan = [], Plan(build.settings, build.graph)
    for job in jobs:
        cores = build.settings.a3c.workers if job.rule == "train_agent" else 1
        seconds = core_seconds(work_of(job, build.graph)) / cores + START_SECONDS * slowness
        is_data = job.rule in ("collect", "merge", "index_patches")
        disk = (
            STORED_SHARE * data_mb(plan, job.folder) if is_data else RUN_MB * ("train" in job.rule)
        )
        costs.append(Cost(seconds, BASE_MB + job.memory_mb, disk, cores))
    return costs


def _distance(work: Work, timed: Work) -> float:
    """A tiny job is mostly overhead, so a like amount counts for more than the same method."""
    apart = abs(math.log(work.size / timed.size)) + abs(math.log(work.amount / timed.amount)) / 2
    differences = (work.step != timed.step) + (work.data != timed.data)
    return apart + differences + 1000 * (not _are_akin(work, timed))


def _are_akin(work: Work, timed: Work) -> bool:
    """Whether both are one step, or train the same kind of model."""
    kinds = (one.step.replace("autoencoder", "cswm").partition("/")[0] for one in (work, timed))
    return len(set(kinds)) == 1


def wall_hours(costs: Sequence[Cost], cores: int) -> float:
    longest = max((cost.seconds for cost in costs), default=0)
    return max(Total.of(costs).core_hours / cores, longest / 3600)


def peak_memory_gb(costs: Sequence[Cost], cores: int) -> float:
    """Returns the memory needed if the largest jobs run at the same time."""
    total = 0.0
    for cost in sorted(costs, key=lambda cost: cost.memory_mb, reverse=True):
        if cores > 0:
            total, cores = total + cost.memory_mb, cores - cost.cores
    return total / 1000


def cost_in_words(costs: Sequence[Cost], cores: int | None) -> str:
    total = Total.of(costs)
    words = f"takes about {total.core_hours:,.1f} core-hours and {total.disk_gb:.1f} GB of disk"
    if not cores:
        return f"{words}."
    hours, memory = wall_hours(costs, cores), peak_memory_gb(costs, cores)
    span = f"{hours:,.1f} hours" if hours >= 1 else f"{hours * 60:.1f} minutes"
    return f"{words}: on {cores} core(s), {span} and up to {memory:.1f} GB of memory."
