"""Draws the README's picture of our recipes, from the table that it shows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from contrastlab.report.style import GREY, PINK, new_figure


def draw_recipe(rows: Sequence[Sequence[object]], path: Path) -> None:
    """`rows` start with the data, the score's name, our score and the best published one."""
    places = np.arange(len(rows))
    with new_figure([path], 5.2, 0.33 * len(rows) + 0.6) as drawn:
        axes = drawn.subplots()
        for column, label, colour in [(2, "Ours", PINK), (3, "Published", GREY)]:
            scores = [float(str(row[column])) * (100 if "F1" in str(row[1]) else 1) for row in rows]
            axes.barh(places + 0.38 * (column - 2.5), scores, 0.38, color=colour, label=label)
        axes.set_yticks(places, [f"{data}\n{score}" for data, score, *_ in rows])
        axes.set(xlabel="Hits@1 (%), or F1 times 100", xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
        axes.grid(visible=False, axis="y")
        drawn.legend(loc="outside upper center", ncols=2, frameon=False)
