"""Collects the episodes of any spec, for the library, the benchmark and estimates."""

from collections.abc import Iterable

from contrastlab.data.atari.full import collect_full
from contrastlab.data.atari.lives import collect_lives
from contrastlab.data.atari.short import collect_short
from contrastlab.data.episodes import Episodes
from contrastlab.data.grid_worlds import collect_grid
from contrastlab.data.gym import collect_gym, collect_gym_frames
from contrastlab.data.importing import import_frames, import_split
from contrastlab.data.three_bodies import collect_bodies
from contrastlab.jobs.specs import (
    FramesSpec,
    FullAtariSpec,
    GridSpec,
    GymFramesSpec,
    GymSpec,
    ImportedFramesSpec,
    ImportSpec,
    ShortAtariSpec,
    SplitSpec,
    ThreeBodiesSpec,
)


def collect_episodes(spec: SplitSpec | FramesSpec) -> Iterable[Episodes]:
    """Yields parts. Full Atari gets a random warm-up, and may overlap other splits."""
    match spec:
        case FullAtariSpec():
            return [collect_full(spec, range(spec.episodes))]
        case ShortAtariSpec():
            return collect_short(spec)
        case GridSpec():
            return collect_grid(spec)
        case ThreeBodiesSpec():
            return collect_bodies(spec)
        case GymSpec():
            return collect_gym(spec)
        case ImportSpec():
            return import_split(spec)
        case GymFramesSpec():
            return collect_gym_frames(spec)
        case ImportedFramesSpec():
            return import_frames(spec)
    assert isinstance(spec, FramesSpec)
    return collect_lives(spec)
