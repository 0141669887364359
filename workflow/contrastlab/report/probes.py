"""What a probe can read from each world model's codes, beside how the model ranks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from contrastlab.config.sections import HORIZONS
from contrastlab.report import per_seed, words
from contrastlab.report.bvsdim.per_seed import levels
from contrastlab.report.per_seed import IDENTITY, ORIGIN, Cell, collapsed, labels, values
from contrastlab.report.style import COLUMN, GREY, LOOKS, figure, legend_above
from contrastlab.report.typeset import TextTable
from contrastlab.settings.jobs import ReportJob
from contrastlab.storage.scores import read_probe_scores

STEPS = max(HORIZONS)
RANKINGS = {f"hits1_{scope}_{STEPS}": Cell(scope, STEPS, "hits1") for scope in ("global", "local")}
PANELS_ACROSS = 3


def gather(job: ReportJob, scores: Sequence[Path], probes: Sequence[Path]) -> pd.DataFrame:
    """A row for each seed, split and level. Files go row by row, then seed by seed."""
    ranked = per_seed.gather(job, scores, RANKINGS.values())
    records = []
    runs = [(number, seed) for number, row in enumerate(job.rows) for seed in row.seeds]
    for (number, seed), path in zip(runs, probes, strict=True):
        run = ranked[(ranked.index == number) & (ranked["seed"] == seed)]
        before = {"row": number, **labels(run, IDENTITY), "seed": seed}
        ranks = {name: values(run, cell).item() for name, cell in RANKINGS.items()}
        after = ranks | labels(run, ["tied", *ORIGIN, "run"])
        found = read_probe_scores(path)
        for split in ("validation", "test"):
            own = [score for score in found if score.split == split]
            floors = [score._replace(f1=score.majority_f1) for score in own]
            both = (levels(scores, "all", "dataset") for scores in (own, floors))
            for (level, name, f1, accuracy), floor in zip(*both, strict=True):
                place = {"split": split, "level": level, "name": name}
                figures = {"f1": f1, "accuracy": accuracy, "majority_f1": floor[2]}
                records.append(before | place | figures | after)
    return pd.DataFrame(records).set_index("row")


def summarise(seeds: pd.DataFrame) -> pd.DataFrame:
    records = []
    for _, run in seeds[(seeds["level"] == "dataset") & (seeds["split"] == "test")].groupby("row"):
        record = labels(run, IDENTITY)
        for name in ("f1", *RANKINGS):
            record[f"{name}_mean"], record[f"{name}_std"] = run[name].mean(), run[name].std(ddof=1)
        record["majority_f1"] = run["majority_f1"].mean()
        record |= {"seeds": len(run), "collapsed": collapsed(run)}
        records.append(record | labels(run, ORIGIN))
    return pd.DataFrame(records)


def display(job: ReportJob, table: pd.DataFrame) -> TextTable:
    lines = [
        [
            *words.row(row, figures["collapsed"]),
            words.spread(figures["f1_mean"], figures["f1_std"], 2),
            f"{figures['majority_f1']:.2f}",
            *(words.spread(figures[f"{name}_mean"], figures[f"{name}_std"]) for name in RANKINGS),
        ]
        for row, figures in zip(job.rows, table.to_dict("records"), strict=True)
    ]
    columns = [("", heading) for heading in words.ROW]
    columns += [("Probe F1", "Codes"), ("Probe F1", "Majority")]
    columns += [(f"{STEPS}-step Hits@1", cell.scope.title()) for cell in RANKINGS.values()]
    caption = (
        "F1 of linear probes of the true state (RAM on Atari, positions in the grid worlds) on "
        "frozen codes, beside Hits@1 in percent by the authors' protocol. "
    )
    return TextTable(
        columns, lines, caption + words.making(job, table["collapsed"]), text_columns=2
    )


def draw(job: ReportJob, table: pd.DataFrame, paths: Sequence[Path]) -> None:
    """A panel for each data set, as their variables differ."""
    parts = table.groupby("dataset", sort=False)
    across = min(len(parts), PANELS_ACROSS)
    down = -(-len(parts) // across)
    note = (
        "Means and standard deviations; a number is a model's slots, and the dashed line the F1 of "
        f"the majority class. {words.making(job, table['collapsed'])}"
    )
    with figure(paths, max(COLUMN, 2.2 * across), 0.6 + 1.8 * down, note) as drawn:
        panels = drawn.subplots(down, across, squeeze=False, sharey=True)
        for axes, (name, part) in zip(panels.flat, parts, strict=False):
            _panel(axes, part)
            axes.set(title=words.dataset(str(name)), xlim=(0, 100), ylim=(0, 1))
        for axes in panels.flat[len(parts) :]:
            axes.remove()
        drawn.supxlabel(f"Global {STEPS}-step Hits@1 (%)", size="medium")
        drawn.supylabel("Probe F1", size="medium")
        legend_above(drawn)


def _panel(axes: Axes, part: pd.DataFrame) -> None:
    ranking = next(iter(RANKINGS))
    axes.axhline(part["majority_f1"].mean(), color=GREY, ls="--", lw=0.7)
    for row in part.fillna(0).to_dict("records"):
        look, at = LOOKS[row["model"]], (row[f"{ranking}_mean"], row["f1_mean"])
        axes.errorbar(*at, row["f1_std"], row[f"{ranking}_std"], color=look["color"], lw=0.6)
        axes.plot(*at, ls="", label=words.METHODS[row["model"]], clip_on=False, **look)
        text = words.marked(str(row["slots"]), row["collapsed"])
        axes.annotate(text, at, (3, 3), textcoords="offset points", size=6)
