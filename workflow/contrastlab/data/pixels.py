"""Resizes any frames (channels, height, width) for a world model or an encoder."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Frame = NDArray[np.uint8]

SMALL = (50, 50)
SCREEN = (210, 160)


def to_50x50(frame: Frame) -> Frame:
    """Resizes a frame for a world model."""
    return _resized(frame, SMALL)


def to_grey_screen(frame: Frame) -> Frame:
    """Returns a grey 210x160 frame for an encoder. Of stacked frames it takes the first."""
    if len(frame) >= 3:
        frame = np.asarray(Image.fromarray(frame[:3].transpose(1, 2, 0)).convert("L"))[None]
    return _resized(frame[:1], SCREEN)


def _resized(frame: Frame, size: tuple[int, int]) -> Frame:
    if frame.shape[1:] == size:
        return frame
    planes = (Image.fromarray(p).resize(size[::-1], Image.Resampling.LANCZOS) for p in frame)
    return np.stack(list(map(np.asarray, planes)))
