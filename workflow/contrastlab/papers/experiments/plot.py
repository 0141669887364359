"""An experiment's plot: its scores along the first swept key, or else by steps or method."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from contrastlab.config.sections import HORIZONS
from contrastlab.jobs.outputs import Output
from contrastlab.papers.experiments.scores import (
    F1,
    FLOORS,
    LOSS,
    MEASURE_HEADINGS,
    measure_names,
    measures_note,
    series_label,
    settings_note,
)
from contrastlab.report.labels import collapsed_points_note, count_of, dataset_label
from contrastlab.report.scores import Cell, count_collapsed
from contrastlab.report.statistics import Sample
from contrastlab.report.style import GREY, MARKERS, PALETTE, legend_above, new_figure, plain
from contrastlab.report.writer import Writer

WIDTH = 5.6
CHANCE: dict[str, Any] = {"marker": "_", "mec": "black", "ms": 9}


class PlotPoint(NamedTuple):
    series: str
    x: str | None
    """None for a row that the swept key does not alter."""
    sample: Sample
    no_change: float
    chance: float


def draw_experiment(output: Output, measures: pd.DataFrame, writer: Writer) -> None:
    datasets = list(dict.fromkeys(row.dataset for row in output.rows))
    scopes = ["global", "local"] if output.protocol else [""]
    key = next(
        (k for k in output.sweep if len({row.swept.get(k) for row in output.rows}) > 1), None
    )
    names = list(dict.fromkeys(series_label(row, [key or ""]) for row in output.rows))
    looks = dict(zip(names, zip(cycle(PALETTE), cycle(MARKERS)), strict=False))
    height = 0.5 + 1.8 * len(datasets) + 0.08 * len(names)
    with new_figure(writer.figure_paths("/plot"), WIDTH, height, _note(output, measures)) as drawn:
        panels = drawn.subplots(len(datasets), len(scopes), squeeze=False)
        for panel_row, dataset in zip(panels, datasets, strict=True):
            of_data = measures.loc[
                [n for n, row in enumerate(output.rows) if row.dataset == dataset]
            ]
            for axes, scope in zip(panel_row, scopes, strict=True):
                _panel(axes, _points(output, of_data, scope, key), looks)
                axes.set_title(", ".join(filter(None, [dataset_label(dataset), scope])))
                _label(axes, of_data, scope, key)
        legend_above(drawn, most_columns=3)


def _points(output: Output, measures: pd.DataFrame, scope: str, key: str | None) -> list[PlotPoint]:
    points = []
    for number in measures.index.unique():
        row, seeds = output.rows[number], measures.loc[[number]]
        wanted: dict[str | None, str] = {"": _probed(measures)}
        if scope:
            wanted = {str(steps): Cell(scope, steps, "hits1").column for steps in HORIZONS}
        if key:
            wanted = {row.swept.get(key): [*wanted.values()][-1]}
        for x, name in wanted.items():
            if seeds[name].notna().all():
                series = series_label(row, [key or ""])
                floors = seeds.reindex(columns=[f"{name}_{floor}" for floor in FLOORS]).mean()
                points.append(PlotPoint(series, x, Sample.of(seeds[name].tolist()), *floors))
    return points


def _panel(axes: Axes, points: list[PlotPoint], looks: dict[str, tuple[Any, str]]) -> None:
    ticks = list(dict.fromkeys(point.x for point in points if point.x is not None))
    moving = list(dict.fromkeys(point.series for point in points if point.x is not None))
    for series, (colour, marker) in looks.items():
        drawn_points = [point for point in points if point.series == series]
        if not drawn_points:
            continue
        means, spreads, _ = np.transpose([point.sample for point in drawn_points])
        low, high = means - spreads, means + spreads
        if drawn_points[0].x is None:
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
            x = np.array([ticks.index(str(point.x)) for point in drawn_points]) + shift
            axes.vlines(x, low, high, color=colour, lw=0.7)
            axes.plot(x, means, marker=marker, clip_on=False, color=colour, label=plain(series))
        hollow: dict[str, Any] = {"marker": marker, "mec": colour}
        for floor, look in zip(FLOORS, [hollow, CHANCE], strict=True):
            if np.isfinite(values := [getattr(point, floor) for point in drawn_points]).all():
                axes.plot(x, values, ls="", mfc="white", mew=0.7, clip_on=False, **look)
                key = look if look is CHANCE else look | {"marker": "o", "mec": GREY}
                axes.plot([], [], ls="", mfc="white", label=FLOORS[floor], **key)
    axes.set_xticks(range(len(ticks)), map(plain, ticks))
    axes.set_xlim(-0.5, max(len(ticks), 1) - 0.5)


def _label(axes: Axes, measures: pd.DataFrame, scope: str, key: str | None) -> None:
    if scope:
        name = f"{max(HORIZONS)}-step Hits@1 (%)" if key else "Hits@1 (%)"
        axes.set(xlabel=plain(key or "") or "Prediction steps", ylabel=name, ylim=(0, 100))
    else:
        limits = (0, 1) if _probed(measures) == F1 else None
        axes.set(
            xlabel=plain(key or ""), ylabel=MEASURE_HEADINGS[_probed(measures)][1], ylim=limits
        )


def _probed(measures: pd.DataFrame) -> str:
    return F1 if F1 in measures and measures[F1].notna().any() else LOSS


def _note(output: Output, measures: pd.DataFrame) -> str:
    seeds = count_of(len(output.seeds), "seed")
    spread = (
        f"Means and standard deviations over {seeds}." if len(output.seeds) > 1 else "One seed."
    )
    flagged = (
        f"{dataset_label(row.dataset)}, {series_label(row)}"
        for number, row in enumerate(output.rows)
        if count_collapsed(measures.loc[[number]])
    )
    shown = measures_note(output, measure_names(measures)).replace(" (G)", "").replace(" (L)", "")
    return f"{shown} {spread} {settings_note(output)}{collapsed_points_note(flagged)}"
