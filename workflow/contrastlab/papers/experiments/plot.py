"""An experiment's plot: its scores along the first swept key, or else by steps or method."""

from itertools import cycle, product
from math import isnan
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from contrastlab.jobs.outputs import Output
from contrastlab.papers.experiments.scores import score_notes, series_label, settings_note
from contrastlab.report.labels import collapsed_points_note, count_of, dataset_label
from contrastlab.report.scores import FLOORS, SCOPES, VALIDATION_LOSS, Cell, Record
from contrastlab.report.style import (
    GREY,
    MARKERS,
    PALETTE,
    fit_within,
    legend_above,
    new_figure,
    plain,
)
from contrastlab.report.summaries import Scores, count_collapsed
from contrastlab.report.writer import Writer

WIDTH = 5.6
CHANCE: dict[str, Any] = {"marker": "_", "mec": "black", "ms": 9}


def draw_experiment(output: Output, scores: Scores, writer: Writer) -> None:
    datasets = list(dict.fromkeys(row.dataset for row in output.rows))
    scopes, summary = SCOPES if output.protocol else [""], scores.summary().to_dict("index")
    key = next((k for k in output.sweep if len({r.swept.get(k) for r in output.rows}) > 1), "")
    names = list(dict.fromkeys(series_label(row, [key]) for row in output.rows))
    looks = dict(zip(names, zip(cycle(PALETTE), cycle(MARKERS)), strict=False))
    height = 0.5 + 1.8 * len(datasets) + 0.08 * len(names)
    with new_figure(writer.figure_paths("/plot"), WIDTH, height, _note(output, scores)) as drawn:
        panels = drawn.subplots(len(datasets), len(scopes), squeeze=False)
        for axes, (dataset, scope) in zip(panels.flat, product(datasets, scopes), strict=True):
            rows = {n: row for n, row in enumerate(output.rows) if row.dataset == dataset}
            wanted, label, top = {"": "f1"}, "Probe F1", 1
            if scope:
                steps = output.horizons[-1:] if key else output.horizons
                wanted = {str(k): Cell(scope, k, "hits1").name for k in steps}
                label, top = f"{steps[0]}-step " * bool(key) + "Hits@1 (%)", 100
            elif not any((number, "f1") in summary for number in rows):
                wanted, label, top = {"": VALIDATION_LOSS}, "Validation loss", 0
            # x is None for a row that the swept key does not alter.
            points: list[Any] = [
                {"series": series_label(row, [key]), "x": row.swept.get(key) if key else x}
                | summary[number, name]
                for (number, row), (x, name) in product(rows.items(), wanted.items())
                if (number, name) in summary and not isnan(summary[number, name]["mean"])
            ]
            _panel(axes, points, looks)
            axes.set_title(plain(", ".join(filter(None, [dataset_label(dataset), scope]))))
            along = plain(key) or "Prediction steps" * bool(scope)
            axes.set(xlabel=along, ylabel=label)
            if top:
                fit_within(axes, top)
        legend_above(drawn, most_columns=3)


def _panel(axes: Axes, points: list[Record], looks: dict[str, tuple[Any, str]]) -> None:
    ticks = list(dict.fromkeys(point["x"] for point in points if point["x"] is not None))
    moving = list(dict.fromkeys(point["series"] for point in points if point["x"] is not None))
    for series, (colour, marker) in looks.items():
        drawn_points = [point for point in points if point["series"] == series]
        if not drawn_points:
            continue
        means, spreads = np.transpose([(point["mean"], point["std"]) for point in drawn_points])
        low, high = means - spreads, means + spreads
        if drawn_points[0]["x"] is None:
            x = np.array([-0.4])
            axes.axhline(means[0], ls="--", color=colour, label=plain(series))
            axes.fill_between([-1, len(ticks) + 1], low[0], high[0], color=colour, alpha=0.12, lw=0)
        elif len(ticks) == 1:  # with nothing to plot along, a bar for each method
            x = np.array([0.8 * ((moving.index(series) + 0.5) / len(moving) - 0.5)])
            axes.bar(x, means, 0.7 / max(len(moving), 3), color=colour, label=plain(series))
            axes.vlines(x, low, high, color=GREY, lw=0.9)
            axes.grid(axis="x", visible=False)
        else:
            # Apart a little, so that intervals do not hide each other.
            shift = 0.2 * ((moving.index(series) + 0.5) / len(moving) - 0.5)
            x = np.array([ticks.index(str(point["x"])) for point in drawn_points]) + shift
            axes.vlines(x, low, high, color=colour, lw=0.7)
            axes.plot(x, means, marker=marker, clip_on=False, color=colour, label=plain(series))
        hollow: dict[str, Any] = {"marker": marker, "mec": colour}
        for floor, look in zip(FLOORS, [hollow, CHANCE], strict=True):
            if np.isfinite(values := [point[floor] for point in drawn_points]).all():
                axes.plot(x, values, ls="", mfc="white", mew=0.7, clip_on=False, **look)
                key = look if look is CHANCE else look | {"marker": "o", "mec": GREY}
                axes.plot([], [], ls="", mfc="white", label=FLOORS[floor], **key)
    axes.set_xticks(range(len(ticks)), map(plain, ticks))
    axes.set_xlim(-0.5, max(len(ticks), 1) - 0.5)


def _note(output: Output, scores: Scores) -> str:
    seeds = count_of(len(output.seeds), "seed")
    spread = (
        f"Means and standard deviations over {seeds}." if len(output.seeds) > 1 else "One seed."
    )
    flagged = (
        f"{dataset_label(row.dataset)}, {series_label(row)}"
        for number, row in enumerate(output.rows)
        if count_collapsed(scores.of_row(number))
    )
    drawn = set() if output.protocol else {"f1", VALIDATION_LOSS} & set(scores.long["score"])
    shown = " ".join(score_notes(output, drawn)).replace(" (G)", "").replace(" (L)", "")
    return f"{shown} {spread} {settings_note(output)}{collapsed_points_note(flagged)}"
