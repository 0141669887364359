"""Three balls that attract each other (Kipf et al., 2020). The only action is 0."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contrastlab.data.episodes import NO_ACTION, Episodes, episode_rng
from contrastlab.data.writer import collecting
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import ThreeBodiesSpec

Floats = NDArray[np.float64]

SIZE, RADIUS = 50, 3  # in pixels
SUBSTEPS, TIME_STEP = 10, 0.2
STACK = 2
STARTS_AT_ONCE, MAX_DRAWS = 16, 100
EPISODES_AT_ONCE = 100
VARIABLES = [f"{axis}_{ball}" for ball in range(3) for axis in ("row", "column")]


def simulate(positions: Floats, velocities: Floats, gravity: float, frames: int) -> Floats:
    """Returns (frames, ..., 3, 2) from a start (..., 3, 2), by semi-implicit Euler steps."""
    path = [positions]
    for _ in range(frames - 1):
        for _ in range(SUBSTEPS):
            offsets, distances = _separations(positions)
            pull = gravity * (offsets / distances[..., None] ** 3).sum(-2)
            velocities = velocities + TIME_STEP * pull
            positions = positions + TIME_STEP * velocities
        path.append(positions)
    return np.stack(path)


def _separations(positions: Floats) -> tuple[Floats, Floats]:
    """Returns the offset and distance from each ball to each. Its own distance is infinite."""
    offsets = positions[..., None, :, :] - positions[..., None, :]
    return offsets, np.linalg.norm(offsets, axis=-1) + np.diag([np.inf] * 3)


def random_path(rng: np.random.Generator, gravity: float, frames: int) -> Floats:
    """Returns positions (frames, 3, 2), in which no ball touches another or leaves the image.

    The balls start about evenly spaced on a ring, and circle it in either direction.
    """
    count = STARTS_AT_ONCE
    for _ in range(MAX_DRAWS):
        angles = rng.uniform(0, 2 * np.pi, (count, 1)) + np.arange(3) * 2 * np.pi / 3
        angles += rng.uniform(-0.25, 0.25, (count, 3))
        outwards = np.stack([np.cos(angles), np.sin(angles)], -1)
        positions = SIZE / 2 + outwards * rng.uniform(0.75, 1.25, (count, 1, 1)) * SIZE / 4
        around = outwards[..., ::-1] * [-1, 1] * rng.choice([-1, 1], (count, 1, 1))
        velocities = 0.5 * around + rng.uniform(-0.5, 0.5, (count, 1, 2))
        paths = simulate(positions, velocities, gravity, frames)
        inside = (np.abs(paths - SIZE / 2) <= SIZE / 2 - RADIUS).all((0, 2, 3))
        apart = (_separations(paths)[1] >= 2 * RADIUS).all((0, 2, 3))
        if (inside & apart).any():
            return paths[:, np.argmax(inside & apart)]
    raise ContrastlabError("the balls collide in every attempt: lower three_bodies.gravity")


def draw_balls(positions: Floats) -> NDArray[np.uint8]:
    """Maps (frames, 3, 2) to (frames, 3, 50, 50): a ball in each colour, with smooth edges."""
    offsets = np.arange(SIZE) + 0.5 - positions[..., None]
    distances = np.hypot(offsets[..., 0, :, None], offsets[..., 1, None, :])
    frames: NDArray[np.uint8] = (255 * (RADIUS + 0.5 - distances).clip(0, 1)).round().astype("u1")
    return frames


def collect_bodies(spec: ThreeBodiesSpec, start: int = 0) -> Iterator[Episodes]:
    """Yields the split in parts, from episode `start`."""
    length, actions = spec.steps + STACK, [NO_ACTION, *[0] * spec.steps, NO_ACTION]
    for first in range(start, spec.episodes, EPISODES_AT_ONCE):
        numbers = range(first, min(first + EPISODES_AT_ONCE, spec.episodes))
        rngs = (episode_rng(spec.seed, spec.dataset, spec.split, number) for number in numbers)
        positions = np.concatenate([random_path(rng, spec.gravity, length) for rng in rngs])
        yield Episodes(
            frames=draw_balls(positions),
            actions=np.tile(actions, len(numbers)),
            states=positions.reshape(-1, len(VARIABLES)),
            lengths=np.full(len(numbers), length),
            action_count=1,
            stack=STACK,
            about=spec.model_dump(mode="json") | {"variables": VARIABLES},
        )


def write_bodies_split(spec: ThreeBodiesSpec, out: Path) -> None:
    """Job: simulates one split, continuing from a checkpoint if there is one."""
    with collecting(out) as file:
        file.extend(collect_bodies(spec, start=len(file.so_far())))
