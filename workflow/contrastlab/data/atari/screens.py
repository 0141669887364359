"""Turns the emulator's screens into frames, to the byte as Pillow does, with less work.

A screen comes as the console's colour numbers, with a function that gives it as RGB if need be.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]

FRAME_SIZE = 50
MAX_CACHED_ROWS = 100_000  # that are remembered


class ScreenResizer:
    """Pillow shrinks each row and then each column, so a row that was seen before is done."""

    def __init__(self) -> None:
        self._narrow: dict[bytes, bytes] = {}

    def __call__(self, numbers: Pixels, colours: Callable[[], Pixels]) -> Pixels:
        """Returns palette indices (rows, columns) as an RGB frame (3, 50, 50)."""
        if len(self._narrow) > MAX_CACHED_ROWS:
            self._narrow.clear()
        rows = numbers.view((np.void, numbers.shape[1]))[:, 0].tolist()
        if new := {row: number for number, row in enumerate(rows) if row not in self._narrow}:
            narrow = _resized(Image.fromarray(colours()[list(new.values())]), len(new))
            self._narrow.update(zip(new, map(bytes, narrow), strict=True))
        pixels = b"".join(map(self._narrow.__getitem__, rows))
        image = Image.frombytes("RGB", (FRAME_SIZE, len(rows)), pixels)
        return _resized(image, FRAME_SIZE).transpose(2, 0, 1)


def _resized(image: Image.Image, rows: int) -> Pixels:
    return np.asarray(image.resize((FRAME_SIZE, rows), Image.Resampling.LANCZOS))


class GreyScreens:
    """Follows the pixels that change from screen to screen, and learns colours as they come."""

    def __init__(self) -> None:
        self._colours, self._seen = np.zeros((256, 3), np.uint8), b""
        self._last: Pixels | None = None

    def note(self, numbers: Pixels, colours: Callable[[], Pixels]) -> None:
        if self._last is None:
            self._last, self._grey = ~numbers, np.empty_like(numbers)
        self._changed = (numbers != self._last).ravel().nonzero()[0]
        self._before, self._now = self._last.take(self._changed), numbers.take(self._changed)
        if self._now.tobytes().translate(None, self._seen):
            self._colours[numbers] = colours()
            self._seen = bytes({*self._seen, *np.unique(numbers).tolist()})
            brighter = np.maximum(self._colours[:, None], self._colours)
            # Pillow's grey has OpenCV's weights.
            self._greys: Pixels = np.asarray(Image.fromarray(brighter).convert("L"))
            self._alone = self._greys.diagonal().copy()
        self._grey.put(self._changed, self._alone.take(self._now))
        self._last = numbers

    def frame(self) -> Pixels:
        """Returns the per-channel maximum of the last two screens, in grey."""
        frame = self._grey.copy()
        frame.put(self._changed, self._greys[self._before, self._now])
        return frame


class ColourScreens:
    def __init__(self) -> None:
        self._screens = deque[Pixels](maxlen=2)

    def note(self, numbers: Pixels, colours: Callable[[], Pixels]) -> None:
        self._screens.append(colours())

    def frame(self) -> Pixels:
        """Returns the per-channel maximum of the last two screens: (3, rows, columns)."""
        brighter: Pixels = np.max(self._screens, 0)
        return brighter.transpose(2, 0, 1)
