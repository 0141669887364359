"""Plays any Gymnasium environment that renders RGB."""

import importlib
import math
import random
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from contrastlab.config.custom import GymSource, changed_during_build
from contrastlab.config.games import emulated_games
from contrastlab.config.values import game_name
from contrastlab.data.episodes import Episodes, episode_rng, padded_actions, padded_rewards
from contrastlab.data.pixels import for_encoder, for_world_model
from contrastlab.data.reader import check_size
from contrastlab.data.sources.source import import_extra
from contrastlab.data.writer import collecting
from contrastlab.errors import ContrastlabError, blaming
from contrastlab.jobs.specs import GymFramesSpec, GymSpec
from contrastlab.progress import Progress

MAX_STATE_SIZE = 128  # a larger observation is a picture, and no true state
TRIAL_STEPS = 20


class Step(NamedTuple):
    action: Any
    """The one that led here: a number, or a vector."""
    frame: NDArray[np.uint8]
    """(3, height, width)"""
    state: NDArray[np.float64] | None
    reward: float
    observation: Any
    """This and `info` are left empty, unless the environment `keeps_info`."""
    info: dict[str, Any]
    is_last: bool


class GymEnvironment:
    def __init__(self, world: GymSource, whole_states: bool, keeps_info: bool = False) -> None:
        """With `whole_states`, an observation of which any part is too large gives no state."""
        self._keeps_info = keeps_info
        if GymSource.of(world.id, world.options) != world:
            raise ContrastlabError(changed_during_build(f"the module of {world.id}"))
        self._id, self._whole_states, self._state_sizes = world.id, whole_states, set[int]()
        with blaming(self._id):
            options: dict[str, Any] = {**world.options, "render_mode": "rgb_array"}
            self._env = gymnasium.make(
                _registered(world.id, options), disable_env_checker=True, **options
            )
            space = self._env.action_space
            self.action_count = spaces.flatdim(space)

    def play(
        self, rng: np.random.Generator, steps: int, unseen: int = 0
    ) -> Generator[Step, Any, None]:
        """Plays an episode until it ends or has `steps` actions, and drops the first `unseen`.

        An action is random, unless one is sent.
        """
        with blaming(self._id), _global_generators(seed := int(rng.integers(2**31))):
            (observation, info), reward, sent = self._env.reset(seed=seed), 0.0, None
            self._env.action_space.seed(seed + 1)
            action: Any = 0 if self._is_discrete else np.zeros(self.action_count, np.float32)
            for step in range(steps + 1):
                ends: list[Any] = []
                if step:
                    action, given = self._random_action(rng) if sent is None else self._own(sent)
                    observation, given_reward, *ends, info = self._env.step(given)
                    reward = float(np.sum(given_reward))  # type: ignore[call-overload]
                if step >= unseen:
                    shown = self._frame(), self._state(observation), reward
                    seen, told = deepcopy((observation, info)) if self._keeps_info else (None, {})
                    sent = yield Step(action, *shown, seen, told, any(ends) or step == steps)
                if any(ends):
                    return

    def random_actions(self, rng: np.random.Generator, shape: tuple[int, int]) -> NDArray[Any]:
        """Returns them as we store them: uniform or, along an unbounded axis, Gaussian."""
        if isinstance(space := self._env.action_space, spaces.Discrete):
            return rng.integers(self.action_count, size=shape)
        if not isinstance(space, spaces.Box) or space.dtype not in (np.float32, np.float64):
            raise ContrastlabError(
                f"planning needs actions that are Discrete or a Box of floats, and {self._id} has "
                f"{space}: wrap it"
            )
        many = batch_space(spaces.flatten_space(space), math.prod(shape))
        many.seed(int(rng.integers(2**31)))
        return np.array(many.sample(), np.float32).reshape(*shape, -1)

    def _own(self, action: Any) -> tuple[Any, Any]:
        if isinstance(space := self._env.action_space, spaces.Discrete):
            return action, int(space.start + action)
        return action, spaces.unflatten(space, action)

    @property
    def _is_discrete(self) -> bool:
        return isinstance(self._env.action_space, spaces.Discrete)

    def _random_action(self, rng: np.random.Generator) -> tuple[Any, Any]:
        """Returns it as we store it, and as the environment takes it."""
        if isinstance(space := self._env.action_space, spaces.Discrete):
            return self._own(int(rng.integers(self.action_count)))
        return np.array(spaces.flatten(space, given := space.sample()), np.float32), given

    def _state(self, observation: Any) -> NDArray[np.float64] | None:
        parts = list(_numbers(observation, self._env.observation_space))
        self._state_sizes.add(sum(part.size for part in parts))
        if len(self._state_sizes) > 1:
            raise ContrastlabError(
                f"the observations of {self._id} vary in size, from {min(self._state_sizes)} to "
                f"{max(self._state_sizes)} numbers: wrap it so that they are padded, or left out"
            )
        small = [part for part in parts if part.size <= MAX_STATE_SIZE]
        if not small or (self._whole_states and len(small) < len(parts)):
            return None
        return np.concatenate(small).astype(np.float64)

    def _frame(self) -> NDArray[np.uint8]:
        frame = np.array(self._env.render())  # a copy, as some draw into one buffer
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] not in (3, 4):
            raise ContrastlabError(
                f"{self._id} must render uint8 RGB, and gives {frame.dtype} {frame.shape}"
            )
        return frame.transpose(2, 0, 1)[:3]


@contextmanager
def _global_generators(seed: int) -> Iterator[None]:
    """Seeds NumPy's and Python's for a while, as many environments draw from those."""
    states = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(states[0])  # noqa: NPY002
        random.setstate(states[1])


def repeatable(source: GymSource, whole_states: bool, keeps_info: bool = False) -> GymEnvironment:
    """Opens it, after a trial. Otherwise one name would stand for other data at each build."""
    tried = GymEnvironment(source, whole_states)
    first, _, again = (
        [step.frame.tobytes() for step in tried.play(np.random.default_rng(seed), TRIAL_STEPS)]
        for seed in (0, 1, 0)
    )
    if first != again:
        raise ContrastlabError(
            f"{source.id} plays differently from the same seed: have reset call "
            "super().reset(seed=seed), and draw from self.np_random"
        )
    return GymEnvironment(source, whole_states, keeps_info)


def _registered(name: str, options: dict[str, Any]) -> str:
    """Imports the package that registers the id. It may add `options` that the id stood for."""
    if name.startswith(("MiniGrid-", "BabyAI-")):
        import_extra("minigrid", "minigrid")
    elif name.startswith("ALE/") or game_name(name) in emulated_games():
        importlib.import_module("ale_py")
        if "Deterministic-" in name:  # which ale-py has dropped
            options.setdefault("frameskip", 3 if game_name(name) == "space_invaders" else 4)
            return name.replace("Deterministic-", "NoFrameskip-")
    return name


def _numbers(observation: Any, space: Any) -> Iterator[NDArray[Any]]:
    """Yields the numeric parts, those of a dict in the order of its space's keys."""
    if isinstance(observation, Mapping):
        inner = (
            space.spaces if isinstance(space, spaces.Dict) else dict.fromkeys(sorted(observation))
        )
        for key, part in inner.items():
            yield from _numbers(observation[key], part)
    elif isinstance(observation, tuple):
        for number, part in enumerate(observation):
            yield from _numbers(part, space[number] if isinstance(space, spaces.Tuple) else None)
    elif (numbers := np.ravel(observation)).dtype.kind in "biuf":
        yield numbers


STACK = 2  # frames in an observation, so that it shows motion
MAX_ATTEMPTS = 1000  # at one episode
LONGEST = 1000  # steps, or a world without an end would give one episode, and no splits
MIN_EPISODES = 10


def collect_gym(spec: GymSpec, start: int = 0) -> Iterator[Episodes]:
    """Yields the split from episode `start`. An attempt that ends early is discarded."""
    # Ranking takes equal states for duplicates, which a part of the state cannot tell.
    world = repeatable(spec.world, whole_states=True)
    progress = Progress("episode", spec.episodes - start)
    for number in range(start, spec.episodes):
        rng = episode_rng(spec.seed, spec.world.id, spec.split, number)
        for attempt in range(MAX_ATTEMPTS):
            warmup = int(rng.integers(*spec.warmup))
            steps_taken = list(world.play(rng, warmup + spec.steps, unseen=warmup + 1 - STACK))
            if len(steps_taken) == spec.steps + STACK:
                details = {"discarded_game_over": np.array([attempt])}
                fitted = [
                    s._replace(frame=for_world_model(s.frame, spec.size)) for s in steps_taken
                ]
                _check_size(fitted[0], spec.episodes * len(fitted), spec.dataset)
                yield _episode(fitted, world, spec, stack=STACK, details=details)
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
    world, number, frames = repeatable(spec.world, whole_states=False), len(stored), sum(stored)
    progress, longest = Progress("step", spec.steps - frames), spec.steps // MIN_EPISODES
    while frames < spec.steps:
        rng = episode_rng(spec.seed, spec.world.id, spec.purpose, number)
        steps = min(LONGEST, max(longest, 1), spec.steps - frames) - 1
        steps_taken = [
            one._replace(frame=for_encoder(one.frame, spec.size)) for one in world.play(rng, steps)
        ]
        _check_size(steps_taken[0], spec.steps, spec.game)
        yield _episode(steps_taken, world, spec)
        number, frames = number + 1, frames + len(steps_taken)
        progress.update(frames - sum(stored))


def _check_size(step: Step, frames: int, name: str) -> None:
    _, height, width = step.frame.shape
    advice = f"lower the count of these {height}x{width} frames, or set datasets.{name}.size"
    check_size(step.frame.nbytes * frames / 1e9, advice)


def _episode(
    steps_taken: list[Step],
    world: GymEnvironment,
    spec: GymSpec | GymFramesSpec,
    stack: int = 1,
    **rest: Any,
) -> Episodes:
    actions, frames, states, rewards, *_ = zip(*steps_taken, strict=True)
    return Episodes(
        frames=np.stack(frames),
        actions=padded_actions(np.array(actions)[stack:], stack),
        states=None if states[0] is None else np.stack(states),
        lengths=np.array([len(frames)]),
        action_count=world.action_count,
        stack=stack,
        about=spec.model_dump(mode="json"),
        rewards=padded_rewards(np.array(rewards)[stack:], stack),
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
