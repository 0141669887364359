"""Figures 3, 4 and 6: Hits@1 by prediction steps, by beta and by the number of negatives."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrastlab.jobs.outputs import Output
from contrastlab.papers.negative_sampling.scores import origin_note, scores_of, seed_counts
from contrastlab.report.labels import collapsed_points_note, dataset_label, method_label
from contrastlab.report.scores import Cell, ranking_cells
from contrastlab.report.statistics import Sample, interval
from contrastlab.report.style import (
    BLUE,
    COLUMN,
    LOOKS,
    fit_within,
    legend_above,
    line_with_interval,
    new_figure,
)
from contrastlab.report.writer import SHORT_FLOATS, Writer


def draw_figure3(output: Output, writer: Writer) -> None:
    cells = ranking_cells(range(1, max(output.horizons) + 1), ["global"])
    shown = "Global Hits@1 by the number of predicted steps, with the settings of Tables 1 and 2."
    _write(output, writer, cells, _by_steps, 3.3, shown)


def draw_figure4(output: Output, writer: Writer) -> None:
    cells = ranking_cells([steps := max(output.horizons)])
    shown = f"{steps}-step Hits@1 by β, the share of negatives that come from the same episode."
    _write(output, writer, cells, _by_beta, 3.4, shown)


def draw_figure6(output: Output, writer: Writer) -> None:
    cells = ranking_cells([steps := max(output.horizons)], ["global"])
    shown = f"Global {steps}-step Hits@1 of C-SWM by its number of negatives."
    _write(output, writer, cells, _by_negatives, 2.1, shown)


def _write(
    output: Output,
    writer: Writer,
    cells: list[Cell],
    draw: Callable[[Figure, pd.DataFrame], None],
    height: float,
    shown: str,
) -> None:
    """Writes the means over seeds with their 95% intervals, and draws them."""
    scores, records = scores_of(output, writer.source), []
    summary = scores.summary().to_dict("index")
    for number, cell in product(range(len(output.rows)), cells):
        point = summary[number, cell.name]
        low, high = interval(Sample(point["mean"], point["std"], point["seeds"]))
        figures = {"row": number, **cell._asdict(), "mean": point["mean"]}
        counts = {key: point[key] for key in ("seeds", "collapsed")}
        records.append(figures | {"ci_low": low, "ci_high": high} | counts)
    points = scores.labelled(pd.DataFrame(records).set_index("row")).reset_index(drop=True)
    writer.csv(points, floats=SHORT_FLOATS)

    bands = " and 95% intervals" if points["seeds"].max() > 1 else ""
    note = f"{shown} Means{bands} over {seed_counts(output)}; slots: {output.rows[0].slots}. "
    collapsed = map(_point_label, points[points["collapsed"] > 0].to_dict("records"))
    with new_figure(
        writer.figure_paths(),
        COLUMN,
        height,
        note + origin_note(output) + collapsed_points_note(collapsed),
    ) as drawn:
        draw(drawn, points)


def _point_label(row: Mapping[Any, Any]) -> str:
    model = method_label(row["model"], None if pd.isna(row["beta"]) else row["beta"])
    count = f" with {row['negatives']} negatives" if "negatives" in row else ""
    return f"{dataset_label(row['dataset'])}, {model}{count}"


def _by_steps(drawn: Figure, table: pd.DataFrame) -> None:
    games, tuned = table["dataset"].unique(), table["batch_size"].notna()
    panels = drawn.subplots(2, len(games), sharex=True, sharey=True, squeeze=False)
    for row, (settings, part) in enumerate([("Table 1", table[~tuned]), ("Table 2", table[tuned])]):
        for axes, game in zip(panels[row], games, strict=True):
            for method, line in part[part["dataset"] == game].groupby("model"):
                _line(axes, line, "steps", str(method), method_label(str(method)))
            axes.set(
                title=f"{dataset_label(game)}, as {settings}",
                xticks=[1, *range(5, table["steps"].max() + 1, 5)],
            )
        panels[row, 0].set_ylabel("Hits@1 (%)")
    for axes in panels[-1]:
        axes.set_xlabel("Prediction steps")
    legend_above(drawn)


def _by_beta(drawn: Figure, table: pd.DataFrame) -> None:
    games = table["dataset"].unique()
    panels = drawn.subplots(len(games), 2, sharex=True, sharey=True, squeeze=False)
    for row, game in zip(panels, games, strict=True):
        for axes, scope in zip(row, ("global", "local"), strict=True):
            part = table[(table["dataset"] == game) & (table["scope"] == scope)]
            axes.axhline(part[part["model"] == "cswm"]["mean"].item(), color=BLUE, label="C-SWM")
            _line(axes, part[part["model"] == "cswm_er"], "beta", "cswm_er", "C-SWM-ER")
            axes.set(title=f"{dataset_label(game)},\n{scope}", xticks=[0, 0.5, 1])
        row[0].set_ylabel(f"{table['steps'].max()}-step Hits@1 (%)")
    for axes in panels[-1]:
        axes.set_xlabel("β")
    legend_above(drawn)


def _by_negatives(drawn: Figure, table: pd.DataFrame) -> None:
    axes = drawn.subplots()
    _line(axes, table, "negatives", "cswm_many", None)
    axes.set_xscale("log", base=2)
    axes.set_xticks(table["negatives"], map(str, table["negatives"]))
    title = dataset_label(table["dataset"].iloc[0])
    score = f"Global {table['steps'].max()}-step Hits@1 (%)"
    axes.set(title=title, xlabel="Negatives per state", ylabel=score)


def _line(axes: Axes, line: pd.DataFrame, x: str, method: str, label: str | None) -> None:
    line_with_interval(axes, line, x, "mean", label=label, clip_on=False, **LOOKS[method])
    fit_within(axes, 100)
