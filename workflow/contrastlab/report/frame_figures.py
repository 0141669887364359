"""Figures 1 and 5 of Biza et al.: frames of the worlds, and frames decoded from predictions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from contrastlab.report import words
from contrastlab.report.style import PALETTE
from contrastlab.storage.arrays import Arrays

# Top, left, height and width in a frame of Space Invaders.
ZOOMS = {"Aliens": (15, 6, 17, 27), "Ship": (37, 6, 13, 27)}


def show(axes: Axes, frame: NDArray[np.uint8], title: str = "") -> None:
    """A frame (3, height, width), with its pixels kept sharp."""
    axes.imshow(frame.transpose(1, 2, 0), interpolation="nearest")
    axes.set(title=title, xticks=[], yticks=[])


def draw_worlds(drawn: Figure, frames: Arrays) -> None:
    """One frame for each data set, by name."""
    panels = drawn.subplots(1, len(frames), squeeze=False)[0]
    for axes, (name, frame) in zip(panels, frames.items(), strict=True):
        show(axes, frame, words.dataset(name).partition(",")[0])


def draw_decoded(drawn: Figure, arrays: Arrays) -> None:
    """A row for each episode, and then zooms of the first."""
    columns = [arrays["true"][0], *arrays["decoded"]]
    titles = ["True", *(model.replace(" (", "\n(") for model in arrays["models"])]
    episodes = len(columns[0])
    heights = [1] * episodes + [height / width for _, _, height, width in ZOOMS.values()]
    panels = drawn.subplots(len(heights), len(columns), height_ratios=heights)
    for column, frames, title in zip(panels.T, columns, titles, strict=True):
        for row, frame in enumerate(frames):
            show(column[row], frame, "" if row else title)
        for axes, (top, left, height, width) in zip(column[episodes:], ZOOMS.values(), strict=True):
            show(axes, frames[0][:, top : top + height, left : left + width])
            corner = (left - 0.5, top - 0.5)
            column[0].add_patch(Rectangle(corner, width, height, fill=False, ec=PALETTE[9], lw=0.6))
    names = [f"Episode {row}" for row in range(episodes)] + list(ZOOMS)
    for axes, name in zip(panels[:, 0], names, strict=True):
        axes.set_ylabel(name)
