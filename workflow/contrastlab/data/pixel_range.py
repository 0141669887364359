"""Turns any pixels into bytes, with one scale for a whole data set."""

from array import array
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.data.doubts import Doubt
from contrastlab.errors import ContrastlabError

ROUNDING = 0.002  # how far float pixels may lie outside their range
OVERSHOOT = 1.25  # which resizing can make of 1
DARK = 17  # of 255. Pillow reads 12 bits in a 16-bit colour image as at most 16.


class PixelRange:
    """`add` all pixels first, for as long as it `wants` them."""

    def __init__(self, given: tuple[float, float] | None) -> None:
        self._given, self._low, self._high = given, 0.0, 0.0
        self._kinds, self._brightest = set[str](), array("d")

    def wants(self, dtype: np.dtype[Any]) -> bool:
        """Bytes are taken as they are once one is bright, which saves reading them twice."""
        return dtype != np.uint8 or self._kinds != {"bytes"} or self._high < DARK

    def add(self, frames: NDArray[Any]) -> None:
        if frames.dtype.kind not in "biuf":
            raise ContrastlabError(f"pixels must be numbers, and these are {frames.dtype}")
        brightest = frames.max(tuple(range(1, frames.ndim)))
        low, high = float(frames.min()), float(brightest.max())
        if not np.isfinite([low, high]).all():
            raise ContrastlabError(f"pixels run from {low:g} to {high:g}, and must be finite")
        self._low, self._high = min(self._low, low), max(self._high, high)
        self._kinds.add("bytes" if frames.dtype == np.uint8 else frames.dtype.kind)
        self._brightest.extend(brightest[brightest > 0].astype(float))

    @property
    def has_light(self) -> bool:
        return self._high > 0

    @cached_property
    def range(self) -> tuple[float, float]:
        """The values of black and white."""
        if self._given:
            return self._given
        whites = (1, 255) if "f" in self._kinds else (1, *(2**n - 1 for n in range(8, 17, 2)))
        fitting = (w for w in whites if self._high < (OVERSHOOT if w == 1 else w + ROUNDING))
        white = next(fitting, None) if self._high else 255
        if self._kinds == {"bytes"} and self._high >= DARK:
            return 0, 255
        # One stray value must not make all other frames black.
        usual = float(np.median(self._brightest or [0]))
        if white and self._low >= -ROUNDING and not 0 < 255 * usual / white < DARK:
            return 0, white
        low, high = self._low, self._high
        choices = {(0, 255): "they are bytes"} if low >= 0 else {}
        if usual < OVERSHOOT:
            ranges = [(0, 1), (-1, 1), (-0.5, 0.5)] if low < 0 else [(0, 1)]
            choices |= dict.fromkeys(ranges, "what lies outside is clipped")  # type: ignore[arg-type]
        own = float(f"{low:.6g}"), float(f"{high:.6g}")
        choices.setdefault(own, "from their lowest value to their highest")  # type: ignore[arg-type]
        raise Doubt(
            f"pixels run from {low:g} to {high:g}, and a usual frame's to {usual:g}, so black and "
            "white are unclear",
            [("pixel_range", *choice) for choice in choices.items()],
        )

    def to_bytes(self, pixels: NDArray[Any]) -> NDArray[np.uint8]:
        black, white = self.range
        bits = int(white).bit_length()
        if (black, white) == (0, 255) and pixels.dtype == np.uint8:
            return pixels
        if pixels.dtype.kind in "iu" and (black, white) == (0, 2**bits - 1) and bits >= 8:
            pixels = (pixels.astype(np.int64) >> (bits - 8)).clip(0, 255)
        else:
            pixels = np.rint((pixels.astype(np.float32) - black) * (255 / (white - black)))
        return pixels.clip(0, 255).astype(np.uint8)
