"""The episodes of any job, for work outside the rules."""

from collections.abc import Iterable

from contrastlab.data.atari.full import collect
from contrastlab.data.atari.lives import collect_long
from contrastlab.data.atari.short import collect_short
from contrastlab.data.episodes import Episodes
from contrastlab.data.grid_worlds import collect_grid
from contrastlab.data.gym import collect_gym, collect_gym_long
from contrastlab.data.importing import import_collection, import_split
from contrastlab.settings.bvsdim.jobs import FramesSpec, GymFramesSpec, ImportedFramesSpec
from contrastlab.settings.jobs import (
    FullAtariSpec,
    GridSpec,
    GymSpec,
    ImportSpec,
    ShortAtariSpec,
    SplitSpec,
)


def collect_episodes(job: SplitSpec | FramesSpec) -> Iterable[Episodes]:
    """Of full Atari: with a random warm-up, and avoiding no earlier split."""
    match job:
        case FullAtariSpec():
            return [collect(job, range(job.episodes))]
        case ShortAtariSpec():
            return collect_short(job)
        case GridSpec():
            return collect_grid(job)
        case GymSpec():
            return collect_gym(job)
        case ImportSpec():
            return import_split(job)
        case GymFramesSpec():
            return collect_gym_long(job)
        case ImportedFramesSpec():
            return import_collection(job)
    assert isinstance(job, FramesSpec)
    return collect_long(job)
