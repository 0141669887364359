"""Adds the costs of jobs up."""

from collections.abc import Sequence
from typing import NamedTuple

from contrastlab.estimate.timing import Cost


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


def hours(costs: Sequence[Cost], cores: int, gpu_seats: int) -> float:
    """By the clock: whichever of the cores, the GPUs and the longest job takes longest."""
    on_gpu = sum(cost.seconds for cost in costs if cost.on_gpu) / max(gpu_seats, 1)
    longest = max((cost.seconds for cost in costs), default=0)
    return max(Total.of(costs).core_hours / cores, on_gpu / 3600, longest / 3600)


def memory_gb(costs: Sequence[Cost], cores: int) -> float:
    """With the largest jobs side by side."""
    total = 0.0
    for cost in sorted(costs, key=lambda cost: cost.memory_mb, reverse=True):
        if cores > 0:
            total, cores = total + cost.memory_mb, cores - cost.cores
    return total / 1000
