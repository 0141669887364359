"""Fits anyone's frames to the two papers' networks. A frame is (channels, height, width)."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Frame = NDArray[np.uint8]

SMALL = (50, 50)
SCREEN = (210, 160)


def to_50x50(frame: Frame) -> Frame:
    """For a world model."""
    return _resized(frame, SMALL)


def to_grey_screen(frame: Frame) -> Frame:
    """For BVS-DIM. Of stacked frames it takes the first."""
    if len(frame) >= 3:
        frame = np.asarray(Image.fromarray(frame[:3].transpose(1, 2, 0)).convert("L"))[None]
    return _resized(frame[:1], SCREEN)


def _resized(frame: Frame, size: tuple[int, int]) -> Frame:
    if frame.shape[1:] == size:
        return frame
    planes = (Image.fromarray(p).resize(size[::-1], Image.Resampling.LANCZOS) for p in frame)
    return np.stack(list(map(np.asarray, planes)))
