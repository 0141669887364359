"""Turns any pixels into bytes, and resizes frames (channels, height, width) for a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contrastlab.errors import ContrastlabError

Frame = NDArray[np.uint8]

ROUNDING = 0.002  # how far float pixels may lie outside their range
SMALL = (50, 50)
SCREEN = (210, 160)


class PixelRange:
    """One scale for a whole data set, so that a dark frame stays dark. `add` all of it first."""

    def __init__(self) -> None:
        self._high = {"float": 0.0, "integer": 0.0}

    def add(self, pixels: NDArray[Any]) -> None:
        if pixels.dtype.kind not in "biuf":
            raise ContrastlabError(f"pixels must be numbers, and these are {pixels.dtype}")
        low, high = float(pixels.min()), float(pixels.max())
        kind, limit = ("float", 255) if pixels.dtype.kind == "f" else ("integer", 2**16 - 1)
        if not -ROUNDING <= low <= high <= limit + ROUNDING:
            raise ContrastlabError(
                f"pixels run from {low:g} to {high:g}: scale them to 0 to 1, or to 0 to 255"
            )
        self._high[kind] = max(self._high[kind], high)

    def notes(self) -> list[str]:
        floats = [f"float pixels are read as 0 to {self._white}"] * (self._high["float"] > 0)
        return floats + [f"integer pixels are read as {self._bits} bits"] * (self._bits > 8)

    def to_bytes(self, pixels: NDArray[Any]) -> NDArray[np.uint8]:
        if pixels.dtype.kind in "fb":
            scale = 255 if pixels.dtype.kind == "b" else 255 / self._white
            pixels = np.rint(pixels.astype(np.float32) * scale).clip(0, 255)
        elif pixels.dtype.itemsize > 1:
            pixels = pixels >> (self._bits - 8)
        return pixels.astype(np.uint8, copy=False)

    @property
    def _white(self) -> int:
        return 1 if self._high["float"] < 1.25 else 255  # resizing can overshoot 1

    @property
    def _bits(self) -> int:
        return next(bits for bits in (8, 10, 12, 14, 16) if self._high["integer"] < 2**bits)


def to_50x50(frame: Frame) -> Frame:
    """Resizes a frame for a world model."""
    return resized(frame, SMALL)


def to_grey_screen(frame: Frame) -> Frame:
    """Returns a grey 210x160 frame for an encoder. Of stacked frames it takes the first."""
    if len(frame) >= 3:
        frame = np.asarray(Image.fromarray(frame[:3].transpose(1, 2, 0)).convert("L"))[None]
    return resized(frame[:1], SCREEN)


def resized(frame: Frame, size: tuple[int, int]) -> Frame:
    if frame.shape[1:] == size:
        return frame
    planes = (Image.fromarray(p).resize(size[::-1], Image.Resampling.LANCZOS) for p in frame)
    return np.stack(list(map(np.asarray, planes)))
