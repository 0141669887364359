"""The real frames that the benchmark runs on."""

from pathlib import Path
from typing import cast

import numpy as np

from contrastlab.config.schema import Settings
from contrastlab.config.sections import GridName
from contrastlab.data.reader import read_without_frames
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset, full_atari_dataset, grid_dataset, short_atari_dataset
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.specs import DEFAULT_FRAME_SKIP, FramesSpec, SplitSpec
from contrastlab.progress import log

EPISODES = 1000
STEPS = 10
FRAMES = 8000  # of a game at full size


def benchmark_dataset(settings: Settings, name: str) -> tuple[Dataset, SplitSpec]:
    """Returns a world model's data set, and its training split with a random warm-up."""
    random = settings.full_atari.model_copy(update={"policy": "random", "checkpoints": {}})
    plan = Plan(settings.model_copy(update={"full_atari": random}))
    # Not dataset_by_name, which needs the emulator for its list of games.
    if name.endswith("_immovable"):
        found = grid_dataset(plan, cast(GridName, name.removesuffix("_immovable")), immovable=True)
    elif name.endswith("_full"):
        found = full_atari_dataset(plan, name.removesuffix("_full"))
    else:
        found = short_atari_dataset(plan, name)
    return found, plan.graph.specs[found.splits["train"]]


def benchmark_spec(settings: Settings, name: str) -> SplitSpec | FramesSpec:
    if name.endswith("_skip4"):
        data = settings.bvsdim.data
        return FramesSpec(
            game=name.removesuffix("_skip4"),
            frame_skip=DEFAULT_FRAME_SKIP,
            purpose="probing",
            steps=min(data.steps.probing, FRAMES),
            emulators=1,
            seed=data.seed,
        )
    _, spec = benchmark_dataset(settings, name)
    return spec.model_copy(update={"episodes": min(spec.episodes, EPISODES), "steps": STEPS})


def prepared(settings: Settings, name: str, folder: Path, few: bool = False) -> Path:
    """Returns the file of a data set in `folder`, after collecting it if it is missing.

    With `few`, it collects an eighth as much, which still fills a batch.
    """
    path = folder / f"{name}.h5"
    if not path.exists():
        log.info("collecting %s", path)
        try:
            # Imported here, so that prepared episodes need no emulator.
            from contrastlab.data.collect import collect_episodes

            spec = benchmark_spec(settings, name)
            size = "steps" if isinstance(spec, FramesSpec) else "episodes"
            if few and getattr(spec, size) >= EPISODES:
                spec = spec.model_copy(update={size: getattr(spec, size) // 8})
            write_episodes(path, collect_episodes(spec))
        except ImportError as error:
            raise ContrastlabError(
                f"{path} does not exist, and collecting it needs {error.name}: on another machine, "
                "run contrastlab bench --prepare --data FOLDER, and copy that folder here"
            ) from error
    return path


def times_smaller(path: Path) -> float:
    """Returns how much smaller the file is than `obs` and `next_obs` in float64."""
    outline = read_without_frames(path)
    transitions = (outline.lengths - outline.stack).sum()
    return float(transitions * np.prod(outline.observation_shape) * 2 * 8 / path.stat().st_size)
