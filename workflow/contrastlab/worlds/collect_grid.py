"""Collects random play in a grid world (Biza et al., appendix C.1)."""

from collections.abc import Iterator

import numpy as np

from contrastlab.episodes.episodes import NO_ACTION, Episodes
from contrastlab.progress import Progress
from contrastlab.settings.jobs import GridJob
from contrastlab.settings.sections import GRID_OBJECTS
from contrastlab.worlds.grid import GridWorld
from contrastlab.worlds.streams import episode_rng

ACTIONS = 4 * GRID_OBJECTS
EPISODES_AT_ONCE = 100


def collect_grid(job: GridJob, start: int = 0) -> Iterator[Episodes]:
    """The split from episode `start`, in parts, so that it is never in memory whole."""
    world, progress = GridWorld(job.world, job.immovable), Progress("episode", job.episodes - start)
    for first in range(start, job.episodes, EPISODES_AT_ONCE):
        numbers = range(first, min(first + EPISODES_AT_ONCE, job.episodes))
        seen, actions = [], []
        for number in numbers:
            world.np_random = episode_rng(job.seed, job.dataset, job.split, number)
            seen.append(world.reset())
            for action in world.np_random.integers(ACTIONS, size=job.steps).tolist():
                frame, _, _, _, info = world.step(action)
                seen.append((frame, info))
                actions.append(action)
            actions.append(NO_ACTION)
        progress.update(numbers.stop - start)
        yield Episodes(
            frames=np.stack([frame.transpose(2, 0, 1) for frame, _ in seen]),
            actions=np.array(actions),
            states=np.stack([info["positions"].flatten() for _, info in seen]).astype(np.uint8),
            lengths=np.full(len(numbers), job.steps + 1),
            action_count=ACTIONS,
            about=job.model_dump(mode="json"),
        )
