"""2D Shapes and 3D Cubes (Kipf et al., 2020), and their immovable variants (Biza et al., 4.1)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from contrastlab.config.sections import GRID_OBJECTS, GridName
from contrastlab.data.episodes import NO_ACTION, Episodes, episode_rng
from contrastlab.data.grid_rendering import draw_cubes, draw_shapes
from contrastlab.data.writer import collecting
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import GridSpec
from contrastlab.progress import Progress

BOARD = 5  # cells a side
FIXED_OBJECTS = 2  # in the immovable variants
DIRECTIONS = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])

Frame = NDArray[np.uint8]


class GridWorld(gymnasium.Env[Frame, int]):
    """Action a moves object a // 4 in direction a % 4. There is no reward, and no end.

    `info["positions"]` is the true state: each object's row and column. To choose the start, pass
    the same to `reset` as `options={"positions": ...}`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, world: GridName, immovable: bool, render_mode: str | None = None) -> None:
        self.action_space: gymnasium.Space[Any] = gymnasium.spaces.Discrete(4 * GRID_OBJECTS)
        self.observation_space = gymnasium.spaces.Box(0, 255, (50, 50, 3), np.uint8)
        self.render_mode = render_mode
        self.draw = {"shapes": draw_shapes, "cubes": draw_cubes}[world]
        self._first_movable = FIXED_OBJECTS if immovable else 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        super().reset(seed=seed)
        if options and "positions" in options:
            self._positions = _checked(options["positions"])
        else:
            cells = self.np_random.choice(BOARD**2, GRID_OBJECTS, replace=False)
            self._positions = np.column_stack(np.divmod(cells, BOARD))
        self._frame = self.draw(self._positions)
        return self._frame.copy(), {"positions": self._positions.copy()}

    def step(self, action: int) -> tuple[Frame, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < 4 * GRID_OBJECTS:
            raise ContrastlabError(f"action {action} lies outside 0 to {4 * GRID_OBJECTS - 1}")
        if (after := self.moved(self._positions, action)) is not self._positions:
            self._positions, self._frame = after, self.draw(after)
        return self._frame.copy(), 0.0, False, False, {"positions": self._positions.copy()}

    def moved(self, positions: NDArray[np.int64], action: int) -> NDArray[np.int64]:
        """Returns the positions after an action: a new array, or the same if nothing moves."""
        thing, direction = divmod(int(action), 4)
        goal = positions[thing] + DIRECTIONS[direction]
        if thing < self._first_movable or not _on_board(goal) or (positions == goal).all(1).any():
            return positions
        after = positions.copy()
        after[thing] = goal
        return after

    def render(self) -> Any:
        return self._frame.copy() if self.render_mode == "rgb_array" else None


def _on_board(cells: NDArray[np.int64]) -> bool:
    return bool(cells.min() >= 0 and cells.max() < BOARD)


def _checked(given: Any) -> NDArray[np.int64]:
    positions = np.array(given, np.int64)
    distinct = np.unique(positions, axis=0)
    if not (positions.shape == distinct.shape == (GRID_OBJECTS, 2) and _on_board(positions)):
        raise ContrastlabError(
            f"positions must be {GRID_OBJECTS} different (row, column) pairs from 0 to {BOARD - 1}"
        )
    return positions


ACTIONS = 4 * GRID_OBJECTS
EPISODES_AT_ONCE = 100


def collect_grid(spec: GridSpec, start: int = 0) -> Iterator[Episodes]:
    """Yields the split in parts, from episode `start`, so that it is never all in memory."""
    world = GridWorld(spec.world, spec.immovable)
    progress = Progress("episode", spec.episodes - start)
    for first in range(start, spec.episodes, EPISODES_AT_ONCE):
        numbers = range(first, min(first + EPISODES_AT_ONCE, spec.episodes))
        seen, actions = [], []
        for number in numbers:
            world.np_random = episode_rng(spec.seed, spec.dataset, spec.split, number)
            seen.append(world.reset())
            for action in world.np_random.integers(ACTIONS, size=spec.steps).tolist():
                frame, _, _, _, info = world.step(action)
                seen.append((frame, info))
                actions.append(action)
            actions.append(NO_ACTION)
        progress.update(numbers.stop - start)
        yield Episodes(
            frames=np.stack([frame.transpose(2, 0, 1) for frame, _ in seen]),
            actions=np.array(actions),
            states=np.stack([info["positions"].flatten() for _, info in seen]).astype(np.uint8),
            lengths=np.full(len(numbers), spec.steps + 1),
            action_count=ACTIONS,
            about=spec.model_dump(mode="json"),
        )


def write_grid_split(spec: GridSpec, out: Path) -> None:
    """Job: collects one split of a grid world, continuing from a checkpoint if there is one."""
    with collecting(out) as file:
        file.extend(collect_grid(spec, start=len(file.so_far())))
