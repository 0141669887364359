"""Random play in any Gymnasium environment that has discrete actions and renders RGB."""

import importlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from contrastlab.errors import ContrastlabError
from contrastlab.settings.own import GymWorld, changed

MOST_STATE_NUMBERS = 128  # a larger observation is a picture, and no true state


class Moment(NamedTuple):
    action: int
    """The one that led here."""
    frame: NDArray[np.uint8]
    """(3, height, width)"""
    state: NDArray[np.float64] | None


class World:
    def __init__(self, world: GymWorld) -> None:
        if GymWorld.of(world.id, world.options) != world:
            raise ContrastlabError(changed(f"the module of {world.id}"))
        self._id = world.id
        with self._blamed():
            if world.id.startswith("ALE/"):
                importlib.import_module("ale_py")  # which registers them
            options: dict[str, Any] = {**world.options, "render_mode": "rgb_array"}
            self._env = gymnasium.make(world.id, disable_env_checker=True, **options)
        if not isinstance(space := self._env.action_space, gymnasium.spaces.Discrete):
            raise ContrastlabError(f"{world.id} must have discrete actions, and has {space}")
        self.action_count, self._first_action = int(space.n), int(space.start)

    def play(self, rng: np.random.Generator, steps: int, unseen: int = 0) -> Iterator[Moment]:
        """A new episode, until it ends or has `steps` actions, less its first `unseen` moments."""
        with self._blamed():
            (observation, _), action = self._env.reset(seed=int(rng.integers(2**31))), 0
            for step in range(steps + 1):
                ends: list[Any] = []
                if step:
                    action = int(rng.integers(self.action_count))
                    observation, _, *ends, _ = self._env.step(self._first_action + action)
                if step >= unseen:
                    yield Moment(action, self._frame(), _state(observation))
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
    """The observation's numbers, if they are few."""
    if isinstance(observation, Mapping | tuple):
        inner = observation.values() if isinstance(observation, Mapping) else observation
        parts = [part for part in map(_state, inner) if part is not None]
        return np.concatenate(parts) if parts else None
    numbers = np.ravel(observation)
    few = numbers.dtype.kind in "biuf" and numbers.size <= MOST_STATE_NUMBERS
    return numbers.astype(np.float64) if few else None
