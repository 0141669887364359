"""Random play in any Gymnasium environment that has discrete actions and renders RGB."""

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from contrastlab.config.custom import GymSource, changed_during_build
from contrastlab.data.episodes import NO_ACTION, Episodes, episode_rng
from contrastlab.data.pixels import Frame, to_50x50, to_grey_screen
from contrastlab.data.writer import collecting
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import GymFramesSpec, GymSpec
from contrastlab.progress import Progress

MAX_STATE_SIZE = 128  # a larger observation is a picture, and no true state


class Step(NamedTuple):
    action: int
    """The one that led here."""
    frame: NDArray[np.uint8]
    """(3, height, width)"""
    state: NDArray[np.float64] | None


class GymEnvironment:
    def __init__(self, world: GymSource) -> None:
        if GymSource.of(world.id, world.options) != world:
            raise ContrastlabError(changed_during_build(f"the module of {world.id}"))
        self._id = world.id
        with self._blamed():
            if world.id.startswith("ALE/"):
                importlib.import_module("ale_py")  # which registers them
            options: dict[str, Any] = {**world.options, "render_mode": "rgb_array"}
            self._env = gymnasium.make(world.id, disable_env_checker=True, **options)
        if not isinstance(space := self._env.action_space, gymnasium.spaces.Discrete):
            raise ContrastlabError(f"{world.id} must have discrete actions, and has {space}")
        self.action_count, self._first_action = int(space.n), int(space.start)

    def play(self, rng: np.random.Generator, steps: int, unseen: int = 0) -> Iterator[Step]:
        """Plays an episode until it ends or has `steps` actions, and drops the first `unseen`."""
        with self._blamed():
            (observation, _), action = self._env.reset(seed=int(rng.integers(2**31))), 0
            for step in range(steps + 1):
                ends: list[Any] = []
                if step:
                    action = int(rng.integers(self.action_count))
                    observation, _, *ends, _ = self._env.step(self._first_action + action)
                if step >= unseen:
                    yield Step(action, self._frame(), _state(observation))
                if any(ends):
                    return

    def _frame(self) -> NDArray[np.uint8]:
        frame = np.array(self._env.render())  # a copy, as some draw into one buffer
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] not in (3, 4):
            raise ContrastlabError(
                f"{self._id} must render uint8 RGB, and gives {frame.dtype} {frame.shape}"
            )
        return frame.transpose(2, 0, 1)[:3]

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except ContrastlabError:
            raise
        except Exception as error:  # in code that is not ours
            said = " ".join(str(error).split())
            raise ContrastlabError(f"{self._id}: {type(error).__name__}: {said}") from error


def _state(observation: Any) -> NDArray[np.float64] | None:
    """Returns the observation as a true state, or None if it is too large to be one."""
    if isinstance(observation, Mapping | tuple):
        inner = observation.values() if isinstance(observation, Mapping) else observation
        parts = [part for part in map(_state, inner) if part is not None]
        return np.concatenate(parts) if parts else None
    numbers = np.ravel(observation)
    few = numbers.dtype.kind in "biuf" and numbers.size <= MAX_STATE_SIZE
    return numbers.astype(np.float64) if few else None


STACK = 2  # frames in an observation, so that it shows motion
MAX_ATTEMPTS = 1000  # at one episode
LONGEST = 1000  # steps, or a world without an end would give one episode, and no splits
MIN_EPISODES = 10


def collect_gym(spec: GymSpec, start: int = 0) -> Iterator[Episodes]:
    """Yields the split from episode `start`. An attempt that ends early is discarded."""
    world, progress = GymEnvironment(spec.world), Progress("episode", spec.episodes - start)
    for number in range(start, spec.episodes):
        rng = episode_rng(spec.seed, spec.world.id, spec.split, number)
        for attempt in range(MAX_ATTEMPTS):
            warmup = int(rng.integers(*spec.warmup))
            steps_taken = list(world.play(rng, warmup + spec.steps, unseen=warmup + 1 - STACK))
            if len(steps_taken) == spec.steps + STACK:
                details = {"discarded_game_over": np.array([attempt])}
                yield _episode(steps_taken, to_50x50, world, spec, stack=STACK, details=details)
                break
        else:
            raise ContrastlabError(
                f"under random play, {spec.world.id} ended too early {MAX_ATTEMPTS:,} times in a "
                f"row: it must last the warm-up and {spec.steps} more steps. Shorten "
                f"datasets.{spec.dataset}.warmup"
            )
        progress.update(number + 1 - start)


def collect_gym_frames(spec: GymFramesSpec, stored: Sequence[int] = ()) -> Iterator[Episodes]:
    """Yields whole episodes until there are enough frames. `stored` are the lengths so far."""
    world, number, frames = GymEnvironment(spec.world), len(stored), sum(stored)
    progress, longest = Progress("step", spec.steps - frames), spec.steps // MIN_EPISODES
    while frames < spec.steps:
        rng = episode_rng(spec.seed, spec.world.id, spec.purpose, number)
        steps = min(LONGEST, max(longest, 1), spec.steps - frames) - 1
        steps_taken = [
            one._replace(frame=to_grey_screen(one.frame)) for one in world.play(rng, steps)
        ]
        yield _episode(steps_taken, to_grey_screen, world, spec)
        number, frames = number + 1, frames + len(steps_taken)
        progress.update(frames - sum(stored))


def _episode(
    steps_taken: list[Step],
    fitted: Callable[[Frame], Frame],
    world: GymEnvironment,
    spec: GymSpec | GymFramesSpec,
    stack: int = 1,
    **rest: Any,
) -> Episodes:
    actions, frames, states = zip(*steps_taken, strict=True)
    return Episodes(
        frames=np.stack(list(map(fitted, frames))),
        actions=np.array([*[NO_ACTION] * (stack - 1), *actions[stack:], NO_ACTION]),
        states=None if states[0] is None else np.stack(states),
        lengths=np.array([len(frames)]),
        action_count=world.action_count,
        stack=stack,
        about=spec.model_dump(mode="json"),
        **rest,
    )


def write_gym_split(spec: GymSpec, out: Path) -> None:
    """Job: collects one split for a world model, continuing from a checkpoint if there is one."""
    with collecting(out) as file:
        file.extend(collect_gym(spec, start=len(file.so_far())))


def write_gym_frames(spec: GymFramesSpec, out: Path) -> None:
    """Job: collects frames for an encoder, continuing from a checkpoint if there is one."""
    with collecting(out) as file:
        file.extend(collect_gym_frames(spec, file.so_far()))
