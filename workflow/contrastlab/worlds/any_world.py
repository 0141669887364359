"""The episodes of any job, for work outside the rules."""

from collections.abc import Iterable

from contrastlab.episodes.episodes import Episodes
from contrastlab.episodes.importing import import_collection, import_split
from contrastlab.settings.bvsdim.jobs import CollectionJob, GymCollectionJob, ImportedCollectionJob
from contrastlab.settings.jobs import (
    FullAtariJob,
    GridJob,
    GymJob,
    ImportJob,
    ShortAtariJob,
    SplitJob,
)
from contrastlab.worlds.collect import collect
from contrastlab.worlds.collect_grid import collect_grid
from contrastlab.worlds.collect_gym import collect_gym, collect_gym_long
from contrastlab.worlds.collect_long import collect_long
from contrastlab.worlds.collect_short import collect_short


def collected(job: SplitJob | CollectionJob) -> Iterable[Episodes]:
    """Of full Atari: with a random warm-up, and avoiding no earlier split."""
    match job:
        case FullAtariJob():
            return [collect(job, range(job.episodes))]
        case ShortAtariJob():
            return collect_short(job)
        case GridJob():
            return collect_grid(job)
        case GymJob():
            return collect_gym(job)
        case ImportJob():
            return import_split(job)
        case GymCollectionJob():
            return collect_gym_long(job)
        case ImportedCollectionJob():
            return import_collection(job)
    assert isinstance(job, CollectionJob)
    return collect_long(job)
