"""An experiment's plot: its scores along the first swept key, or else by steps or method."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from contrastlab.config.sections import HORIZONS
from contrastlab.report import words as common
from contrastlab.report.bvsdim.words import count
from contrastlab.report.experiments import words
from contrastlab.report.experiments.per_seed import F1, LOSS, names_of
from contrastlab.report.per_seed import Cell, collapsed
from contrastlab.report.statistics import Sample
from contrastlab.report.style import MARKERS, PALETTE, figure, legend_above
from contrastlab.report.tables import column
from contrastlab.settings.experiments.jobs import ExperimentJob

WIDTH = 5.6


class Point(NamedTuple):
    series: str
    x: str | None
    """None for a line that the swept key does not alter."""
    sample: Sample


def draw(job: ExperimentJob, measures: pd.DataFrame, paths: Sequence[Path]) -> None:
    datasets = list(dict.fromkeys(line.dataset for line in job.lines))
    scopes = ["global", "local"] if job.protocol else [""]
    key = next((k for k in job.keys if len({line.swept.get(k) for line in job.lines}) > 1), None)
    names = list(dict.fromkeys(words.line(line, [key or ""]) for line in job.lines))
    looks = dict(zip(names, zip(cycle(PALETTE), cycle(MARKERS)), strict=False))
    height = 0.5 + 1.8 * len(datasets) + 0.08 * len(names)
    with figure(paths, WIDTH, height, _note(job, measures)) as drawn:
        panels = drawn.subplots(len(datasets), len(scopes), squeeze=False)
        for row, dataset in zip(panels, datasets, strict=True):
            own = measures.loc[[n for n, line in enumerate(job.lines) if line.dataset == dataset]]
            for axes, scope in zip(row, scopes, strict=True):
                _panel(axes, _points(job, own, scope, key), looks)
                axes.set_title(", ".join(filter(None, [common.dataset(dataset), scope])))
                _label(axes, own, scope, key)
        legend_above(drawn, most_columns=3)


def _points(job: ExperimentJob, own: pd.DataFrame, scope: str, key: str | None) -> list[Point]:
    points = []
    for number in own.index.unique():
        line, seeds = job.lines[number], own.loc[[number]]
        wanted: dict[str | None, str] = {"": _probed(own)}
        if scope:
            wanted = {str(steps): column(Cell(scope, steps, "hits1")) for steps in HORIZONS}
        if key:
            wanted = {line.swept.get(key): [*wanted.values()][-1]}
        for x, name in wanted.items():
            if seeds[name].notna().all():
                series = words.line(line, [key or ""])
                points.append(Point(series, x, Sample.of(seeds[name].tolist())))
    return points


def _panel(axes: Axes, points: list[Point], looks: dict[str, tuple[Any, str]]) -> None:
    ticks = list(dict.fromkeys(point.x for point in points if point.x is not None))
    moving = list(dict.fromkeys(point.series for point in points if point.x is not None))
    for series, (colour, marker) in looks.items():
        own = [point for point in points if point.series == series]
        if not own:
            continue
        means, spreads, _ = np.transpose([point.sample for point in own])
        low, high = means - spreads, means + spreads
        if own[0].x is None:
            axes.axhline(means[0], ls="--", color=colour, label=series)
            axes.fill_between([-1, len(ticks) + 1], low[0], high[0], color=colour, alpha=0.12, lw=0)
        else:
            # Apart a little, so that bars do not hide each other.
            shift = (0.8 if ticks == [""] else 0.2) * (
                (moving.index(series) + 0.5) / len(moving) - 0.5
            )
            x = np.array([ticks.index(str(point.x)) for point in own]) + shift
            axes.vlines(x, low, high, color=colour, lw=0.7)
            axes.plot(x, means, marker=marker, clip_on=False, color=colour, label=series)
    axes.set_xticks(range(len(ticks)), ticks)
    axes.set_xlim(-0.5, max(len(ticks), 1) - 0.5)


def _label(axes: Axes, own: pd.DataFrame, scope: str, key: str | None) -> None:
    if scope:
        name = f"{max(HORIZONS)}-step Hits@1 (%)" if key else "Hits@1 (%)"
        axes.set(xlabel=key or "Prediction steps", ylabel=name, ylim=(0, 100))
    else:
        limits = (0, 1) if _probed(own) == F1 else None
        axes.set(xlabel=key or "", ylabel=words.HEADINGS[_probed(own)][1], ylim=limits)


def _probed(own: pd.DataFrame) -> str:
    return F1 if F1 in own and own[F1].notna().any() else LOSS


def _note(job: ExperimentJob, measures: pd.DataFrame) -> str:
    seeds = count(len(job.seeds), "seed")
    spread = f"Means and standard deviations over {seeds}." if len(job.seeds) > 1 else "One seed."
    flagged = (
        f"{common.dataset(line.dataset)}, {words.line(line)}"
        for number, line in enumerate(job.lines)
        if collapsed(measures.loc[[number]])
    )
    shown = words.scores(job, names_of(measures)).replace(" (G)", "").replace(" (L)", "")
    return f"{shown} {spread} {words.origin(job)}{common.collapse_of(flagged)}"
