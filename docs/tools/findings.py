"""Draws the README's two pictures of results, from the tables that it shows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from contrastlab.report.labels import method_label
from contrastlab.report.style import GREY, LOOKS, PINK, new_figure


def draw_agreement(cells: pd.DataFrame, path: Path) -> None:
    """Every Hits@1 that we ran at the paper's settings, against the published one."""
    cells = cells[(cells["scale"] == "paper") & (cells["metric"] == "hits1")]
    with new_figure([path], 3.6, 3.0) as drawn:
        axes = drawn.subplots()
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.7, label="Equal scores")
        for model, part in cells.groupby("model"):
            look = {"label": method_label(str(model)), **LOOKS[str(model)]}
            axes.plot(part["published_mean"], part["mean"], linestyle="", **look)
        axes.set(xlabel="Published Hits@1 (%)", ylabel="Our Hits@1 (%)")
        axes.legend()


def draw_recipe(rows: Sequence[Sequence[object]], path: Path) -> None:
    """`rows` start with the data, the score's name, our score and the best published one."""
    places = np.arange(len(rows))
    with new_figure([path], 5.2, 0.33 * len(rows) + 0.6) as drawn:
        axes = drawn.subplots()
        for column, label, colour in [(2, "C-SWM-NCE", PINK), (3, "Best in Biza et al.", GREY)]:
            scores = [float(str(row[column])) for row in rows]
            axes.barh(places + 0.38 * (column - 2.5), scores, 0.38, color=colour, label=label)
        axes.set_yticks(places, [f"{data}\n{str(score).lower()}" for data, score, *_ in rows])
        axes.set(xlabel="Hits@1 (%)", xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
        axes.grid(visible=False, axis="y")
        drawn.legend(loc="outside upper center", ncols=2, frameon=False)
