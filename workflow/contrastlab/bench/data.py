"""The real frames that the benchmark runs on."""

from pathlib import Path

import numpy as np

from contrastlab.config.schema import Settings
from contrastlab.data.reader import read_without_frames
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log
from contrastlab.settings.bvsdim.jobs import DEFAULT_SKIP, FramesSpec
from contrastlab.settings.datasets import Dataset, Datasets
from contrastlab.settings.jobs import SplitSpec

EPISODES = 1000
STEPS = 10
FRAMES = 8000  # of a game at full size


def dataset(settings: Settings, name: str) -> tuple[Dataset, SplitSpec]:
    """One of C-SWM's, and its training split with a random warm-up."""
    random = settings.full_atari.model_copy(update={"policy": "random", "checkpoints": {}})
    data = Datasets(settings.model_copy(update={"full_atari": random}))
    if name.endswith("_immovable"):
        found = data.grid("shapes" if name.startswith("shapes") else "cubes", immovable=True)
    elif name.endswith("_full"):
        found = data.full_atari(name.removesuffix("_full"))
    else:
        found = data.short_atari(name)
    return found, data.splits[found.splits["train"]]


def collection_job(settings: Settings, name: str) -> SplitSpec | FramesSpec:
    if name.endswith("_skip4"):
        data = settings.bvsdim.data
        return FramesSpec(
            game=name.removesuffix("_skip4"),
            frame_skip=DEFAULT_SKIP,
            purpose="probing",
            steps=min(data.steps.probing, FRAMES),
            emulators=1,
            seed=data.seed,
        )
    _, job = dataset(settings, name)
    return job.model_copy(update={"episodes": min(job.episodes, EPISODES), "steps": STEPS})


def prepared(settings: Settings, name: str, folder: Path) -> Path:
    """The file of a data set in `folder`, which is collected if it is not there."""
    path = folder / f"{name}.h5"
    if not path.exists():
        log.info("collecting %s", path)
        try:
            # Imported here, so that prepared episodes need no emulator.
            from contrastlab.data.collect import collect_episodes

            write_episodes(path, collect_episodes(collection_job(settings, name)))
        except ImportError as error:
            raise ContrastlabError(
                f"{path} does not exist, and collecting it needs {error.name}: on another machine, "
                "run contrastlab bench --prepare --data FOLDER, and copy that folder here"
            ) from error
    return path


def times_smaller(path: Path) -> float:
    """Than each transition's `obs` and `next_obs` in float64."""
    outline = read_without_frames(path)
    transitions = (outline.lengths - outline.stack).sum()
    return float(transitions * np.prod(outline.observation_shape) * 2 * 8 / path.stat().st_size)
