"""Collects from a Gymnasium environment, for either paper's models."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from contrastlab.episodes.episodes import NO_ACTION, Episodes
from contrastlab.episodes.pixels import Frame, grey, small
from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.settings.bvsdim.jobs import GymCollectionJob
from contrastlab.settings.jobs import GymJob
from contrastlab.worlds.gym_world import Moment, World
from contrastlab.worlds.streams import episode_rng

STACK = 2  # frames in an observation, so that it shows motion
MOST_ATTEMPTS = 1000  # at one episode
LONGEST = 1000  # steps, or a world without an end would give one episode, and no splits
FEWEST_EPISODES = 10


def collect_gym(job: GymJob, start: int = 0) -> Iterator[Episodes]:
    """The split from episode `start`. An attempt that ends early is discarded."""
    world, progress = World(job.world), Progress("episode", job.episodes - start)
    for number in range(start, job.episodes):
        rng = episode_rng(job.seed, job.world.id, job.split, number)
        for attempt in range(MOST_ATTEMPTS):
            warmup = int(rng.integers(*job.warmup))
            moments = list(world.play(rng, warmup + job.steps, unseen=warmup + 1 - STACK))
            if len(moments) == job.steps + STACK:
                details = {"discarded_game_over": np.array([attempt])}
                yield _episode(moments, small, world, job, stack=STACK, details=details)
                break
        else:
            raise ContrastlabError(
                f"under random play, {job.world.id} ended too early {MOST_ATTEMPTS:,} times in a "
                f"row: it must last the warm-up and {job.steps} more steps. Shorten "
                f"datasets.{job.dataset}.warmup"
            )
        progress.update(number + 1 - start)


def collect_gym_long(job: GymCollectionJob, stored: Sequence[int] = ()) -> Iterator[Episodes]:
    """Whole episodes, after those whose lengths are `stored`, until there are enough frames."""
    world, number, frames = World(job.world), len(stored), sum(stored)
    progress, longest = Progress("step", job.steps - frames), job.steps // FEWEST_EPISODES
    while frames < job.steps:
        rng = episode_rng(job.seed, job.world.id, job.purpose, number)
        steps = min(LONGEST, max(longest, 1), job.steps - frames) - 1
        moments = [one._replace(frame=grey(one.frame)) for one in world.play(rng, steps)]
        yield _episode(moments, grey, world, job)
        number, frames = number + 1, frames + len(moments)
        progress.update(frames - sum(stored))


def _episode(
    moments: list[Moment],
    fitted: Callable[[Frame], Frame],
    world: World,
    job: GymJob | GymCollectionJob,
    stack: int = 1,
    **rest: Any,
) -> Episodes:
    actions, frames, states = zip(*moments, strict=True)
    return Episodes(
        frames=np.stack(list(map(fitted, frames))),
        actions=np.array([*[NO_ACTION] * (stack - 1), *actions[stack:], NO_ACTION]),
        states=None if states[0] is None else np.stack(states),
        lengths=np.array([len(frames)]),
        action_count=world.action_count,
        stack=stack,
        about=job.model_dump(mode="json"),
        **rest,
    )
