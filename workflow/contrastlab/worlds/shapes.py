"""Draws 2D Shapes."""

import numpy as np
from numpy.typing import NDArray

CELL = 10  # pixels a side

_ROW, _COLUMN = np.mgrid[:CELL, :CELL]
_CIRCLE = (_ROW - 5) ** 2 + (_COLUMN - 5) ** 2 < 25
_TRIANGLE = (10 - _ROW <= 2 * _COLUMN) & (2 * _COLUMN < 10 + _ROW)
_SQUARE = np.ones((CELL, CELL), bool)

OBJECTS = [
    (_CIRCLE, (228, 26, 28)),
    (_TRIANGLE, (55, 126, 184)),
    (_SQUARE, (77, 175, 74)),
    (_CIRCLE, (152, 78, 163)),
    (_TRIANGLE, (255, 127, 0)),
]
_SPRITES = [mask[..., None] * np.array(colour, np.uint8) for mask, colour in OBJECTS]


def draw_shapes(positions: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Each object's (row, column) to a frame (50, 50, 3)."""
    frame = np.zeros((50, 50, 3), np.uint8)
    for sprite, (top, left) in zip(_SPRITES, positions * CELL, strict=True):
        frame[top : top + CELL, left : left + CELL] = sprite
    return frame
