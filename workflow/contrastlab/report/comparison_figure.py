"""Draws each of our headline scores against the published one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from contrastlab.report.labels import (
    changes_note,
    collapse_note,
    count_of,
    dataset_label,
    mark_collapsed,
    method_label,
    scale_name,
)
from contrastlab.report.style import GREY, new_figure


def drawn_cells(comparison: pd.DataFrame) -> pd.DataFrame:
    """Returns the cells to draw, of those that were run: Hits@1, and F1 from shuffled frames."""
    run = comparison.dropna(subset="mean")
    probed = (run["metric"] == "f1") & (run["table"] == "table2") & (run["row"] != "mean")
    return run[(run["metric"] == "hits1") | probed]


def draw_comparison(comparison: pd.DataFrame, paths: Sequence[Path]) -> None:
    """Each kind of score has a panel for each scale."""
    cells = drawn_cells(comparison)
    parts = cells.sort_values(["metric", "scale"], ascending=False).groupby(
        ["metric", "scale"], sort=False
    )
    with new_figure(paths, 4.6, 2.8 * max(len(parts), 1), _note(cells)) as drawn:
        names = cells.loc[cells["metric"] == "hits1", "row"].map(dataset_label).unique()
        palette = dict(zip(names, sns.color_palette(n_colors=len(names)), strict=True))
        for number, (_, part) in enumerate(parts, 1):
            _draw_panel(drawn.add_subplot(len(parts), 1, number), part, palette)


def _draw_panel(axes: Axes, cells: pd.DataFrame, palette: dict[str, Any]) -> None:
    is_ranked = set(cells["metric"]) == {"hits1"}
    methods = cells["model"].map(method_label).rename("Method")
    data = cells["row"].map(dataset_label).rename("Data")
    colours = {"hue": data, "palette": palette} if is_ranked else {"hue": methods}
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.7)
    sns.scatterplot(cells, x="published_mean", y="mean", style=methods, ax=axes, **colours)
    sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1), frameon=False)
    score = "Hits@1 (%)" if is_ranked else "probe F1"
    axes.set(title=_scale(cells), xlabel=f"Published {score}", ylabel=f"Our {score}")


def _scale(cells: pd.DataFrame) -> str:
    fewest, most = int(cells["seeds"].min()), int(cells["seeds"].max())
    seeds = count_of(most, "seed") if fewest == most else f"{fewest} to {most} seeds"
    names = map(scale_name, cells["preset"], cells["scale"] == "paper")
    scale = " and ".join(dict.fromkeys(names)).replace("paper", "the paper's settings")
    return mark_collapsed(f"At {scale}, {seeds}", cells["collapsed"].any())


def _note(cells: pd.DataFrame) -> str:
    if cells.empty:
        return "No run of a published cell has finished."
    note = (
        "Each point is one score of a published table, as a mean over seeds. On the line, ours "
        f"equals the published one. Preset: {', '.join(cells['preset'].unique())}. A panel that "
        "is not at the paper's settings neither confirms nor refutes a published figure."
    )
    return note + changes_note(cells["changes"]) + collapse_note(cells["collapsed"])
