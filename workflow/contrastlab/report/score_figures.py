"""Figures 3, 4 and 6 of Biza et al.: Hits@1 by steps, by beta and by number of negatives."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrastlab.report import words
from contrastlab.report.per_seed import IDENTITY, ORIGIN, Cell, collapsed, labels, values
from contrastlab.report.statistics import Sample, interval
from contrastlab.report.style import COLUMN, GREY, LOOKS, figure, legend_above
from contrastlab.settings.jobs import ReportJob


def points(job: ReportJob, per_seed: pd.DataFrame) -> pd.DataFrame:
    """What the figure draws: means over seeds, with their 95% intervals."""
    records = []
    for _, run in per_seed.groupby("row"):
        for cell in layout_of(job).cells:
            sample = Sample.of(values(run, cell).tolist())
            low, high = interval(sample)
            figures = {"mean": sample.mean, "ci_low": low, "ci_high": high, "seeds": sample.size}
            figures["collapsed"] = collapsed(run)
            records.append(labels(run, IDENTITY) | cell._asdict() | figures | labels(run, ORIGIN))
    return pd.DataFrame(records)


def draw(job: ReportJob, table: pd.DataFrame, paths: Sequence[Path]) -> None:
    layout = layout_of(job)
    bands = " and 95% intervals" if table["seeds"].max() > 1 else ""
    note = [
        f"Means{bands} over {words.seeds(job)}; slots: {job.rows[0].slots}.",
        *words.origin(job),
    ]
    flagged = words.collapse_of(map(_point, table[table["collapsed"] > 0].to_dict("records")))
    with figure(paths, COLUMN, layout.height, " ".join(note) + flagged) as drawn:
        layout.draw(drawn, table)


def _point(row: Mapping[Any, Any]) -> str:
    model = words.model(row["model"], None if pd.isna(row["beta"]) else row["beta"])
    count = f" with {row['negatives']} negatives" if "negatives" in row else ""
    return f"{words.dataset(row['dataset'])}, {model}{count}"


def _by_steps(drawn: Figure, table: pd.DataFrame) -> None:
    games, tuned = table["dataset"].unique(), table["batch_size"].notna()
    panels = drawn.subplots(2, len(games), sharex=True, sharey=True, squeeze=False)
    for row, (settings, part) in enumerate([("Table 1", table[~tuned]), ("Table 2", table[tuned])]):
        for axes, game in zip(panels[row], games, strict=True):
            for method, line in part[part["dataset"] == game].groupby("model"):
                _line(axes, line, "steps", str(method), words.METHODS[str(method)])
            axes.set(title=f"{words.dataset(game)}, as {settings}", xticks=[1, 5, 10])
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
            axes.axhline(part[part["model"] == "cswm"]["mean"].item(), color=GREY, label="C-SWM")
            _line(axes, part[part["model"] == "cswm_er"], "beta", "cswm_er", "C-SWM-ER")
            axes.set(title=f"{words.dataset(game)},\n{scope}", xticks=[0, 0.5, 1])
        row[0].set_ylabel("10-step Hits@1 (%)")
    for axes in panels[-1]:
        axes.set_xlabel("β")
    legend_above(drawn)


def _by_negatives(drawn: Figure, table: pd.DataFrame) -> None:
    axes = drawn.subplots()
    _line(axes, table, "negatives", "cswm_many", None)
    axes.set_xscale("log", base=2)
    axes.set_xticks(table["negatives"], map(str, table["negatives"]))
    title = words.dataset(table["dataset"].iloc[0])
    axes.set(title=title, xlabel="Negatives per state", ylabel="Global 10-step Hits@1 (%)")


def _line(axes: Axes, line: pd.DataFrame, x: str, method: str, label: str | None) -> None:
    look = LOOKS[method]
    axes.fill_between(
        line[x], line["ci_low"], line["ci_high"], color=look["color"], alpha=0.18, lw=0
    )
    axes.plot(line[x], line["mean"], label=label, clip_on=False, **look)
    axes.set_ylim(0, 100)


class Layout(NamedTuple):
    cells: list[Cell]
    draw: Callable[[Figure, pd.DataFrame], None]
    height: float


def layout_of(job: ReportJob) -> Layout:
    """Looked up by name, so that editing one figure redraws only that one."""
    layout: Layout = resolve_name(f"{__name__}:{job.name.upper()}")
    return layout


FIGURE3 = Layout([Cell("global", n, "hits1") for n in range(1, 11)], _by_steps, 3.3)
FIGURE4 = Layout([Cell(scope, 10, "hits1") for scope in ("global", "local")], _by_beta, 3.4)
FIGURE6 = Layout([Cell("global", 10, "hits1")], _by_negatives, 2.1)
