"""Draws 2D Shapes, and 3D Cubes: black-edged boxes on a grey floor, drawn large and shrunk."""

from functools import cache
from math import cos, radians, sin
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

CELL = 10  # pixels a side

_ROW, _COLUMN = np.mgrid[:CELL, :CELL]
_CIRCLE = (_ROW - 5) ** 2 + (_COLUMN - 5) ** 2 < 25
_TRIANGLE = (10 - _ROW <= 2 * _COLUMN) & (2 * _COLUMN < 10 + _ROW)
_SQUARE = np.ones((CELL, CELL), bool)

SHAPES = [
    (_CIRCLE, (228, 26, 28)),
    (_TRIANGLE, (55, 126, 184)),
    (_SQUARE, (77, 175, 74)),
    (_CIRCLE, (152, 78, 163)),
    (_TRIANGLE, (255, 127, 0)),
]
_SPRITES = [mask[..., None] * np.array(colour, np.uint8) for mask, colour in SHAPES]


def draw_shapes(positions: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Returns a frame (50, 50, 3), given each object's (row, column)."""
    frame = np.zeros((50, 50, 3), np.uint8)
    for sprite, (top, left) in zip(_SPRITES, positions * CELL, strict=True):
        frame[top : top + CELL, left : left + CELL] = sprite
    return frame


CANVAS = 200  # pixels a side, before shrinking
COLOURS = ["purple", "green", "orange", "blue", "brown"]

CanvasPoint = tuple[float, float]


class Camera(NamedTuple):
    """Angles are in degrees and lengths in cells; `zoom` and `centre` are in pixels of a frame."""

    azimuth: float
    elevation: float
    distance: float
    box_height: float
    floor_margin: float
    floor_depth: float
    zoom_x: float
    zoom_y: float
    centre_x: float
    centre_y: float


# Fitted to frames from the authors' renderer.
CAMERA = Camera(-60.56, 29.25, 35.5, 0.95, 0.35, 0.08, 6.22, 10.68, 25.29, 26.52)


def draw_cubes(positions: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Returns a frame (50, 50, 3), given each object's (row, column)."""
    canvas = _floor().copy()
    pen = ImageDraw.Draw(canvas)
    # The camera lies beyond the last row and before the first column. Nearer boxes go on top.
    boxes = zip(positions.tolist(), COLOURS, strict=True)
    for (row, column), colour in sorted(boxes, key=lambda box: box[0][0] - box[0][1]):
        for face in _faces(row, column):
            pen.polygon(face, fill=colour, outline="black")
    return np.array(canvas.resize((50, 50), Image.Resampling.LANCZOS))


@cache
def _floor() -> Image.Image:
    canvas = Image.new("RGB", (CANVAS, CANVAS), "white")
    low, high = -CAMERA.floor_margin, 5 + CAMERA.floor_margin
    square = [(low, low), (high, low), (high, high), (low, high)]
    corners = [_project(x, y, -CAMERA.floor_depth) for x, y in square]
    ImageDraw.Draw(canvas).polygon(corners, fill="grey")
    return canvas


@cache
def _faces(x: int, y: int) -> list[list[CanvasPoint]]:
    """Returns the three faces of a box that the camera sees."""
    faces = [
        [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)],
        [(1, 0, 0), (1, 1, 0), (1, 1, 1), (1, 0, 1)],
        [(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)],
    ]
    return [[_project(x + i, y + j, k * CAMERA.box_height) for i, j, k in face] for face in faces]


def _project(x: float, y: float, z: float) -> CanvasPoint:
    """Projects a point above the board onto the canvas. The camera looks at the board's centre."""
    x, y = x - 2.5, y - 2.5
    azimuth, elevation = radians(CAMERA.azimuth), radians(CAMERA.elevation)
    right = y * cos(azimuth) - x * sin(azimuth)
    towards = x * cos(azimuth) + y * sin(azimuth)
    up = z * cos(elevation) - towards * sin(elevation)
    nearer = z * sin(elevation) + towards * cos(elevation)
    size = CAMERA.distance / (CAMERA.distance - nearer)
    return (
        (CAMERA.centre_x + CAMERA.zoom_x * size * right) * CANVAS / 50,
        (CAMERA.centre_y - CAMERA.zoom_y * size * up) * CANVAS / 50,
    )
