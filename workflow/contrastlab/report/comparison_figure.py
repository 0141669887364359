"""Draws contrastlab's headline scores beside the published ones."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from contrastlab.report.labels import (
    COLLAPSE_MARK,
    changes_note,
    count_of,
    dataset_label,
    mark_collapsed,
    method_label,
    scale_name,
)
from contrastlab.report.style import GREY, LOOKS, fit_within, legend_above, new_figure

PANEL = 2.1  # inches
MAX_COLUMNS = 4
HOLLOW: dict[str, Any] = {"markerfacecolor": "white", "linestyle": "--", "linewidth": 0.7}
AE = "world_model_ae"


def drawn_cells(comparison: pd.DataFrame) -> pd.DataFrame:
    """Returns the cells to draw, of those that were run: Hits@1, and F1 from shuffled frames."""
    run = comparison.dropna(subset="mean")
    probed = (run["metric"] == "f1") & (run["table"] == "table2") & (run["row"] != "mean")
    return run[(run["metric"] == "hits1") | probed]


def draw_comparison(comparison: pd.DataFrame, paths: Sequence[Path]) -> None:
    cells = drawn_cells(comparison)
    ranked, probed = _blocks(cells[cells["metric"] == "hits1"]), cells[cells["metric"] == "f1"]
    count = max(len(ranked) + (len(probed) > 0), 1)
    columns = min(max(count, 3), MAX_COLUMNS)
    rows = ceil(count / columns)
    with new_figure(paths, PANEL * columns, PANEL * rows + 0.3, _note(cells)) as drawn:
        places: list[Any] = list(range(1, count + 1))
        if len(probed):  # to the row's end, or its labels would push the columns apart
            places[-1] = (count, rows * columns)
        panels = [drawn.add_subplot(rows, columns, place) for place in places]
        for axes, block in zip(panels, ranked, strict=False):
            _draw_ranked(axes, block)
        if len(probed):
            _draw_probed(panels[-1], probed)
        for label, look in [("ours", {}), ("published", HOLLOW)]:
            panels[-1].add_line(Line2D([], [], color=GREY, marker="o", label=label, **look))
        legend_above(drawn, 2 * columns)


def _blocks(cells: pd.DataFrame) -> list[pd.DataFrame]:
    """Returns the cells of each panel. The AE is in every panel of its data set and scale."""
    blocks = []
    for _, part in cells.groupby(["table", "row", "scope", "scale"], sort=False):
        plain, slotted = part[part["model"] == AE], part[part["model"] != AE]
        by_slots = [block for _, block in slotted.groupby("slots", sort=False)]
        blocks += [pd.concat([block, plain]) for block in by_slots] or [plain]
    return blocks


def _draw_ranked(axes: Axes, block: pd.DataFrame) -> None:
    models = list(block.groupby("model", sort=False))
    for number, (model, line) in enumerate(models):
        steps = line["steps"].astype(int) + 0.4 * (number - (len(models) - 1) / 2)
        look: dict[str, Any] = LOOKS[str(model)] | {"elinewidth": 0.6}
        axes.errorbar(steps + 0.1, line["published_mean"], line["published_std"], **look | HOLLOW)
        axes.errorbar(steps - 0.1, line["mean"], line["std"], **look)
        axes.plot([], [], label=method_label(str(model)), **LOOKS[str(model)])
    first = block.iloc[0]
    slots = count_of(int(first["slots"]), "slot")
    tuned = ", tuned" * (first["table"] == "table2")
    axes.set_title(f"{dataset_label(first['row'])}{tuned}, {slots}\n{_scale(block)}", size=6.5)
    axes.set(xticks=[1, 5, 10], xlabel="Steps")
    fit_within(axes, 100)
    axes.set_ylabel(f"{first['scope'].capitalize()} Hits@1 (%)")


def _draw_probed(axes: Axes, cells: pd.DataFrame) -> None:
    """Draws the published and the reproduced mean F1, both over the same games."""
    means = cells.groupby("model", sort=False)[["mean", "published_mean"]].mean()
    places = np.arange(len(means))
    axes.hlines(places, means["mean"], means["published_mean"], color=GREY, linewidth=0.5)
    axes.plot(means["published_mean"], places, "o", color=GREY, markerfacecolor="white")
    axes.plot(means["mean"], places, "o", color=GREY)
    games = [dataset_label(name) for name in cells["row"].unique()]
    named = ", ".join(games) if len(games) <= 3 else f"{len(games)} games"
    axes.set_title(f"{named}\n{_scale(cells)}", size=6.5)
    axes.set_yticks(places, [method_label(name).replace(" (G", "\n(G") for name in means.index])
    fit_within(axes, 1, "x")
    axes.set(ylim=(len(means) - 0.5, -0.5), xlabel="Probe F1, mean over games")
    axes.yaxis.tick_right()


def _scale(cells: pd.DataFrame) -> str:
    fewest, most = cells["seeds"].min(), cells["seeds"].max()
    seeds = count_of(most, "seed") if fewest == most else f"{fewest} to {most} seeds"
    names = map(scale_name, cells["preset"], cells["scale"] == "paper")
    scale = " and ".join(dict.fromkeys(names)).replace("paper", "paper's settings")
    return mark_collapsed(f"{scale}, {seeds}", cells["collapsed"].any())


def _note(cells: pd.DataFrame) -> str:
    if cells.empty:
        return "No run of a published cell has finished."
    presets = ", ".join(cells["preset"].unique())
    note = (
        "Our scores (solid) beside the published ones (hollow). "
        f"Means and standard deviations over seeds. Preset: {presets}. A panel that is not at the "
        "paper's settings neither confirms nor refutes a published figure."
    )
    marked = f" {COLLAPSE_MARK} marks a collapsed encoder." if cells["collapsed"].any() else ""
    if (cells["model"] == AE).any():
        note += " The AE has one slot, whatever the title of its panel."
    return note + changes_note(cells["changes"]) + marked
