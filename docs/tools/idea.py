"""Draws the README's picture of C-SWM, with frames of the grid world."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from contrastlab.data.grid_worlds import GridWorld
from contrastlab.report.style import BLUE, GREY, ORANGE, new_figure

POSITIONS = np.array([[0, 1], [3, 4], [2, 1], [4, 0], [1, 3]])
MOVE_RIGHT = 4 * 2 + 1  # of the third object


def draw(path: Path) -> None:
    world = GridWorld("shapes", immovable=False)
    now, _ = world.reset(options={"positions": POSITIONS})
    following = world.step(MOVE_RIGHT)[0]
    negative, _ = world.reset(seed=3)
    with new_figure([path], 6.4, 2.7) as drawn:
        axes = drawn.subplots()
        frames = [(1, negative, "A negative"), (4.6, now, "Now"), (11.4, following, "Next")]
        for x, frame, title in frames:
            axes.imshow(frame, extent=(x - 0.9, x + 0.9, 3, 4.8), interpolation="nearest")
            axes.text(x, 5, title, ha="center", size=9)
            _arrow(axes, (x, 2.9), (x, 1.9), GREY)
            axes.text(x + 0.12, 2.35, "encode", color=GREY, size=8)
        for x, name in [
            (1, "its code"),
            (4.6, "code: 5 slots"),
            (8.2, "predicted code"),
            (11.4, "next code"),
        ]:
            for slot in range(5):
                axes.add_patch(
                    Rectangle((x - 0.75 + 0.3 * slot, 0.9), 0.25, 0.9, fc="0.85", ec=GREY)
                )
            axes.text(x, 0.45, name, ha="center", size=9)
        _arrow(axes, (2.7, 1.35), (1.85, 1.35), ORANGE)
        _arrow(axes, (2.9, 1.35), (3.75, 1.35), ORANGE)
        _arrow(axes, (5.45, 1.35), (7.35, 1.35), GREY)
        _arrow(axes, (9.05, 1.35), (9.75, 1.35), BLUE)
        _arrow(axes, (10.55, 1.35), (9.85, 1.35), BLUE)
        for x, text, colour in [
            (2.8, "push apart", ORANGE),
            (6.4, "predict", GREY),
            (9.8, "pull close", BLUE),
        ]:
            axes.text(x, 1.6, text, ha="center", color=colour, size=8, weight="bold")
        axes.text(6.4, 0.95, "from the action", ha="center", color=GREY, size=7)
        axes.text(8, 4.05, "action: move the square right", ha="center", size=8, color=GREY)
        _arrow(axes, (5.7, 3.85), (10.3, 3.85), GREY)
        axes.set(xlim=(0, 12.7), ylim=(0.3, 5.4))
        axes.set_axis_off()


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float], colour: str) -> None:
    axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 1.2})
