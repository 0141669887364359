"""Numbers the distinct patches of a data set's frames."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from contrastlab.cswm.extractors import Geometry

FRAMES_AT_ONCE = 256


class PatchIndex(NamedTuple):
    patches: NDArray[np.uint8]
    """(distinct patches, side, side, channels) All that one cell of a map can see."""
    ids: NDArray[np.int32]
    """(frames, cells) The patch under each cell, row by row."""


def index_patches(frames: NDArray[np.uint8], geometry: Geometry) -> PatchIndex:
    """Patches are compared byte for byte, so unequal ones are never merged."""
    side = geometry.kernel + (geometry.cell - 1) * geometry.stride
    shape, apart = (side, side, frames.shape[1]), geometry.cell * geometry.stride
    as_bytes = np.dtype((np.void, side * side * frames.shape[1]))
    pad = (geometry.padding, geometry.padding)
    numbers: dict[bytes, int] = {}
    ids = []
    for first in range(0, len(frames), FRAMES_AT_ONCE):
        chunk = frames[first : first + FRAMES_AT_ONCE].transpose(0, 2, 3, 1)
        padded = np.pad(chunk, ((0, 0), pad, pad, (0, 0)))
        windows = sliding_window_view(padded, (1, *shape))[:, ::apart, ::apart]
        keys = np.frombuffer(windows.tobytes(), as_bytes).tolist()
        ids.append(np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32))

    patches = np.fromiter(numbers, as_bytes, len(numbers)).view(np.uint8).reshape(-1, *shape)
    return PatchIndex(patches, np.concatenate(ids).reshape(len(frames), -1))
