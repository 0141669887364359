"""A dot that walks between two rooms: 84x84 colour frames, continuous actions and state."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

SIZE, RADIUS, SPEED = 84, 4, 6  # in pixels
WALL, DOOR = (40, 44), (30, 54)  # the wall's columns, and the rows that are open in it
FLOOR, STONE, DOT = (235, 230, 215), (70, 80, 100), (215, 50, 40)

Vector = NDArray[np.float32]


class TwoRooms(gymnasium.Env[Vector, Vector]):
    """The observation is the dot's column and row, and an action is its step along each."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, SIZE, (2,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        while not _is_free(place := self.np_random.uniform(0, SIZE, 2).astype(np.float32)):
            pass
        self.place = place
        return self.place.copy(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        """It moves a pixel at a time along each axis, and so slides along a wall."""
        for move in [*np.diag(np.clip(action, -1, 1))] * SPEED:
            if _is_free(place := (self.place + move).astype(np.float32)):
                self.place = place
        return self.place.copy(), 0, False, False, {}

    def render(self) -> Any:
        frame = np.full((SIZE, SIZE, 3), FLOOR, float)
        frame[: DOOR[0], slice(*WALL)] = frame[DOOR[1] :, slice(*WALL)] = STONE
        rows, columns = np.mgrid[:SIZE, :SIZE] + 0.5
        # A soft edge shows moves of less than a pixel.
        inside = RADIUS + 0.5 - np.hypot(columns - self.place[0], rows - self.place[1])
        return (frame + inside.clip(0, 1)[..., None] * (DOT - frame)).round().astype(np.uint8)


def _is_free(place: Vector) -> bool:
    column, row = place.tolist()
    at_wall = WALL[0] - RADIUS < column < WALL[1] + RADIUS
    in_door = DOOR[0] + RADIUS <= row <= DOOR[1] - RADIUS
    return (
        min(column, row) >= RADIUS
        and max(column, row) <= SIZE - RADIUS
        and (in_door or not at_wall)
    )


gymnasium.register("contrastlab/TwoRooms-v0", TwoRooms)  # type: ignore[arg-type]
