"""Resizes frames (channels, height, width) for a model."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contrastlab.data.doubts import Doubt
from contrastlab.jobs.specs import FrameSize

Frame = NDArray[np.uint8]

SMALL = (50, 50)
SCREEN = (210, 160)


def for_world_model(frame: Frame, size: FrameSize = None) -> Frame:
    return frame if size == "native" else resized(frame, size or SMALL)


def for_encoder(frame: Frame, size: FrameSize = None) -> Frame:
    return for_world_model(frame, size) if size else to_grey_screen(frame)


def to_grey_screen(frame: Frame, size: tuple[int, int] = SCREEN) -> Frame:
    if (count := len(frame)) == 3:
        frame = np.asarray(Image.fromarray(frame.transpose(1, 2, 0)).convert("L"))[None]
    elif count > 1:
        choices = [([count - 1], "grey frames, newest last"), ([0], "grey frames, newest first")]
        choices += [([*range(count)][-3:], "colour frames, newest last")] * (count % 3 == 0)
        choices += [([0, 1, 2], "colour comes first")] * (count > 3)
        raise Doubt(
            f"an encoder sees one picture, and {count} channels may be a stack of several",
            [("encoder_channels", *choice) for choice in choices],
        )
    return resized(frame, size)


def resized(frame: Frame, size: tuple[int, int]) -> Frame:
    if frame.shape[1:] == size:
        return frame
    planes = (Image.fromarray(p).resize(size[::-1], Image.Resampling.LANCZOS) for p in frame)
    return np.stack(list(map(np.asarray, planes)))
