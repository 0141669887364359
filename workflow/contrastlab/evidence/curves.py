"""The learning curves of a record, with a panel for each data set and loss."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.ticker import EngFormatter

from contrastlab.evidence.provenance import named
from contrastlab.evidence.record import Record
from contrastlab.report import words
from contrastlab.report.curves import draw_agent_curve
from contrastlab.report.experiments.words import method
from contrastlab.report.style import COLUMN, LOOKS, PALETTE, figure


class Curve(NamedTuple):
    method: str
    loss: "pd.Series[float]"
    """By step."""


def draw_curves(record: Record, folder: Path, out: Path) -> Iterator[tuple[str, Path]]:
    """Gives each picture's title and file."""
    for number, path in enumerate(named(record, folder, "curve.csv")):
        title = f"A3C on {words.dataset(path.parent.name.rpartition('-')[0])}"
        draw_agent_curve(pd.read_csv(path), title, picture := out / f"agent{number}.png")
        yield title, picture

    panels: dict[str, list[Curve]] = {}
    for path in named(record, folder, "loss.csv"):
        dataset, name = _labels(path.parents[1].name)
        for terms, loss in _stages(pd.read_csv(path)):
            panels.setdefault(f"{dataset}: {terms}", []).append(Curve(name, loss))
    for number, (title, curves) in enumerate(panels.items()):
        _draw(title, curves, picture := out / f"loss{number}.png")
        yield title, picture


def _labels(run: str) -> tuple[str, str]:
    """From <data set>-<method>[-k<slots>]-<id>."""
    *before, last, _ = run.split("-")
    *dataset, name = before if last[0] == "k" and last[1:].isdecimal() else [*before, last]
    game, _, skip = "-".join(dataset).partition("_skip")
    return words.dataset(game) + (f", skip {skip}" if skip else ""), name


def _stages(curve: pd.DataFrame) -> Iterator[tuple[str, "pd.Series[float]"]]:
    """The sum of each stage's terms. The AE has two stages, with a term each."""
    curve = curve[~curve["term"].str.startswith("validation")]
    terms = curve["term"].unique()
    apart = "reconstruction" in terms
    for own in [[term] for term in terms] if apart else [list(terms)]:
        loss = curve[curve["term"].isin(own)].groupby("step")["value"].sum()
        yield " + ".join(own).replace("_", "-"), loss


def _draw(title: str, curves: list[Curve], path: Path) -> None:
    names = list(dict.fromkeys(curve.method for curve in curves))
    known = {name: LOOKS[name]["color"] for name in names if name in LOOKS}
    spare = cycle(colour for colour in PALETTE if colour not in known.values())
    with figure([path], COLUMN + 0.1, 2.3) as drawn:
        axes = drawn.subplots()
        for name in names:
            colour, label = known.get(name) or next(spare), method(name)
            for curve in (curve for curve in curves if curve.method == name):
                axes.plot(curve.loss, color=colour, label=label, lw=0.6, alpha=0.8)
                label = "_"
        scale = "log" if all((curve.loss > 0).all() for curve in curves) else "linear"
        axes.set(title=title, xlabel="Training step", ylabel="Training loss", yscale=scale)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(fontsize=6)
