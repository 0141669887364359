"""How a record's runs were made: their machines, their data and their learning curves."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.ticker import EngFormatter

from contrastlab.records.record import Record
from contrastlab.report.diagnostics import draw_agent_curve
from contrastlab.report.labels import count_of, dataset_label, method_label
from contrastlab.report.style import COLUMN, LOOKS, PALETTE, new_figure
from contrastlab.report.typeset import TextTable
from contrastlab.storage.files import LOGGED, RUN, SUMMARY, read_json


def files_named(record: Record, folder: Path, file: str) -> list[Path]:
    """Returns the record's files of this name."""
    return [folder / name for name in sorted(record.all_files()) if Path(name).name == file]


def training_facts(record: Record, folder: Path) -> list[tuple[str, str]]:
    """Headings and their facts. Where runs differ, each value has its count."""
    runs = [
        read_json(path, RUN, _facts, "record it")
        for path in files_named(record, folder, "run.json")
    ]
    if not runs:
        return []
    days, hours = sorted(run.pop("day") for run in runs), sum(run.pop("hours") for run in runs)
    when = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
    facts = [
        ("Trainings", f"{len(runs):,}, begun {when}"),
        (
            "Hours",
            f"{hours:,.2f} by the clock, summed over trainings; collecting and scoring are extra",
        ),
    ]
    for heading in runs[0]:
        counts = Counter(run[heading] for run in runs).most_common()
        listed = (f"{value} ({n})" if len(counts) > 1 else value for value, n in counts)
        facts.append((heading, "; ".join(listed)))
    return facts


def _facts(run: dict[str, Any]) -> dict[str, Any]:
    versions = dict(run["versions"])
    return {
        "day": run["started"][:10],
        "hours": run["seconds"] / 3600,
        "Hardware": f"{run['hardware']} ({run['device']}), {count_of(run['threads'], 'thread')}",
        "Commit": versions.pop("commit") or "not a checkout",
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items() if version),
    }


def data_table(record: Record, folder: Path) -> TextTable:
    rows = [
        [data_name(path), *read_json(path, SUMMARY, lambda one: [*_data_facts(one)], "describe it")]
        for path in files_named(record, folder, "summary.json")
    ]
    headings = ["Data set", "Episodes", "Distinct starts", "Attempts kept", "Warm-up"]
    caption = "Warm-up is the mean number of steps before the stored ones, where that varies."
    return TextTable([("", heading) for heading in headings], rows, caption, text_columns=1)


def data_name(path: Path) -> str:
    """Returns the name of the data set that a file belongs to."""
    dataset, _, split = path.parent.name.rpartition("-")[0].rpartition("-")
    return f"{_dataset_and_skip(dataset)}, {split}"


def _dataset_and_skip(name: str) -> str:
    game, _, skip = name.partition("_skip")
    return dataset_label(game) + (f", frame skip {skip}" if skip else "")


def _data_facts(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{summary['episodes']:,}"
    yield f"{summary['distinct_starts']:,}" if summary["distinct_starts"] else ""
    yield f"{summary['share_kept']:.0%}"
    yield (
        f"{summary['warmup']['mean']:.0f}, {summary['about']['policy']}"
        if summary["warmup"]
        else ""
    )


class Curve(NamedTuple):
    method: str
    loss: "pd.Series[float]"
    """By step."""


def draw_curves(record: Record, folder: Path, out: Path) -> Iterator[tuple[str, Path]]:
    """Gives each picture's title and file."""
    for number, path in enumerate(files_named(record, folder, "curve.csv")):
        title = f"A3C on {dataset_label(path.parent.name.rpartition('-')[0])}"
        draw_agent_curve(path, title, picture := out / f"agent{number}.png")
        yield title, picture

    panels: dict[str, list[Curve]] = {}
    for path in files_named(record, folder, "loss.csv"):
        dataset, name = _labels(path.parents[1].name)
        for terms, loss in _stages(pd.read_csv(path)):
            panels.setdefault(f"{dataset}: {terms}", []).append(Curve(name, loss))
    for number, (title, curves) in enumerate(panels.items()):
        _draw(curves, picture := out / f"loss{number}.png")
        yield title, picture


def _labels(run: str) -> tuple[str, str]:
    """Parses a run's name: <data set>-<method>[-k<slots>]-<id>."""
    *before, last, _ = run.split("-")
    *dataset, name = before if last[0] == "k" and last[1:].isdecimal() else [*before, last]
    return _dataset_and_skip("-".join(dataset)), name


def _stages(curve: pd.DataFrame) -> Iterator[tuple[str, "pd.Series[float]"]]:
    """Returns the total loss of each stage. The AE has two stages, with one term each."""
    curve = curve[~curve["term"].str.startswith(("validation", LOGGED))]
    terms = curve["term"].unique()
    apart = "reconstruction" in terms
    for stage in [[term] for term in terms] if apart else [list(terms)]:
        loss = curve[curve["term"].isin(stage)].groupby("step")["value"].sum()
        yield " + ".join(stage).replace("_", "-"), loss


def _draw(curves: list[Curve], path: Path) -> None:
    names = list(dict.fromkeys(curve.method for curve in curves))
    known = {name: LOOKS[name]["color"] for name in names if name in LOOKS}
    spare = cycle(colour for colour in PALETTE if colour not in known.values())
    with new_figure([path], COLUMN + 0.1, 2.3) as drawn:
        axes = drawn.subplots()
        for name in names:
            colour, label = known.get(name) or next(spare), method_label(name)
            for curve in (curve for curve in curves if curve.method == name):
                axes.plot(curve.loss, color=colour, label=label, lw=0.6, alpha=0.8)
                label = "_"
        scale = "log" if all((curve.loss > 0).all() for curve in curves) else "linear"
        axes.set(xlabel="Training step", ylabel="Training loss", yscale=scale)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(fontsize=6)
