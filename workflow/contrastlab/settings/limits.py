"""Sizes at which a plan is surely a mistake. docs/settings.md sets them beside the papers'."""

from collections.abc import Iterable, Iterator
from itertools import islice

from contrastlab.errors import ContrastlabError
from contrastlab.settings.bvsdim.jobs import FramesSpec
from contrastlab.settings.jobs import FullAtariSpec, SplitSpec

MAX_DATA_GB = 64
MAX_SHARDS = 2000
MAX_TRAININGS = 20_000


def data_mb(job: SplitSpec | FramesSpec) -> int:
    """Of its frames, in memory."""
    if isinstance(job, SplitSpec):
        return job.episodes * (job.steps + 2) * 3 * 50 * 50 // 10**6
    return job.steps * 210 * 160 // 10**6


def check_data(jobs: Iterable[SplitSpec | FramesSpec]) -> None:
    for job in jobs:
        if data_mb(job) > MAX_DATA_GB * 1000:
            name, keys = (
                (f"the {job.split} split of {job.dataset}", "its episodes or steps")
                if isinstance(job, SplitSpec)
                else (f"the {job.purpose} frames of {job.game}", "bvsdim.data.steps")
            )
            raise ContrastlabError(
                f"{name} would fill {data_mb(job) // 1000:,} GB, and the limit is {MAX_DATA_GB}: "
                f"lower {keys}"
            )
        if isinstance(job, FullAtariSpec) and job.episodes > MAX_SHARDS * job.shard_size:
            raise ContrastlabError(
                f"the {job.split} split of {job.dataset} would have more than {MAX_SHARDS:,} "
                "shards: raise full_atari.shard_size"
            )


def check_trainings(output: str, trainings: Iterator[object]) -> None:
    if next(islice(trainings, MAX_TRAININGS, None), None):
        raise ContrastlabError(
            f"{output} would need more than {MAX_TRAININGS:,} trainings: lower seeds"
        )
