"""Turns the emulator's screens into frames, to the byte as Pillow does, with less work."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]

FRAME_SIZE = 50


class Shrinker:
    """Pillow shrinks each row and then each column, so a row that has not changed is done."""

    def __init__(self) -> None:
        self._screen: Pixels = np.empty(0, np.uint8)

    def __call__(self, screen: Pixels) -> Pixels:
        """(rows, columns, 3) to (3, 50, 50)"""
        if screen.shape != self._screen.shape:
            self._narrow = _resized(screen, len(screen)).copy()
        elif len(changed := np.flatnonzero((screen != self._screen).any((1, 2)))):
            self._narrow[changed] = _resized(screen[changed], len(changed))
        self._screen = screen
        return _resized(self._narrow, FRAME_SIZE).transpose(2, 0, 1)


def _resized(pixels: Pixels, rows: int) -> Pixels:
    image = Image.fromarray(pixels).resize((FRAME_SIZE, rows), Image.Resampling.LANCZOS)
    return np.asarray(image)


class Palette:
    """Makes grey frames from the console's colour numbers, whose colours it learns as they come."""

    def __init__(self) -> None:
        self._colours = np.zeros((256, 3), np.uint8)
        self._seen = b""

    def note(self, numbers: Pixels, colours: Callable[[], Pixels]) -> Pixels:
        """Pass a screen through. `colours` gives it as RGB, if it has a new colour."""
        if numbers.tobytes().translate(None, self._seen):
            self._colours[numbers] = colours()
            self._seen = bytes({*self._seen, *np.unique(numbers).tolist()})
            brighter = np.maximum(self._colours[:, None], self._colours)
            # Pillow's grey has OpenCV's weights.
            self._greys: Pixels = np.asarray(Image.fromarray(brighter).convert("L"))
            self._alone = self._greys.diagonal().tobytes()
        return numbers

    def grey(self, first: Pixels, second: Pixels) -> Pixels:
        """Of the maximum, channel by channel, of two screens that were noted."""
        frame = np.frombuffer(bytearray(second.data).translate(self._alone), np.uint8)
        differing = np.flatnonzero(first != second)
        frame[differing] = self._greys[first.flat[differing], second.flat[differing]]
        return frame.reshape(second.shape)
