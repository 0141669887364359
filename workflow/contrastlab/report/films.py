"""Sequences of frames side by side: as a GIF, or as a picture with a column for each step."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from contrastlab.storage.files import write_bytes

Film = tuple[str, Sequence[NDArray[np.uint8]]]
"""A label, and frames (channels, height, width). A shorter film stays on its last frame."""
SIDE, MARGIN, TEXT = 150, 4, 14  # in pixels
MILLISECONDS = 400


def draw_films(films: Sequence[Film], path: Path) -> None:
    """A GIF shows the films in pairs, each pair in a column."""
    steps = range(max(len(frames) for _, frames in films))
    tiles = np.array([[_tile(*film, step) for step in steps] for film in films])
    content = BytesIO()
    if path.suffix.lower() == ".gif":
        pairs = tiles.reshape(-1, 2, *tiles.shape[1:])
        first, *rest = (_sheet(pairs[:, :, step].swapaxes(0, 1)) for step in steps)
        first.save(content, "GIF", append_images=rest, duration=MILLISECONDS, loop=0)
    else:
        _sheet(tiles).save(content, "PNG")
    write_bytes(path, content.getvalue())


def _tile(label: str, frames: Sequence[NDArray[np.uint8]], step: int) -> NDArray[np.uint8]:
    frame = frames[step := min(step, len(frames) - 1)]
    picture = Image.fromarray(frame[:3].transpose(1, 2, 0) if len(frame) >= 3 else frame[0])
    height = SIDE * picture.height // picture.width
    tile = Image.new("RGB", (SIDE + MARGIN, height + TEXT + MARGIN), "white")
    tile.paste(picture.resize((SIDE, height), Image.Resampling.NEAREST), (0, TEXT))
    ImageDraw.Draw(tile).text((0, 0), f"{label}, step {step}" if frames[1:] else label, "black")
    return np.asarray(tile)


def _sheet(tiles: NDArray[np.uint8]) -> Image.Image:
    """Joins (rows, columns, height, width, 3)."""
    return Image.fromarray(np.vstack([np.hstack(row) for row in tiles]))
