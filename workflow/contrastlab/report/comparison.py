"""Every published cell of a table beside contrastlab's."""

from collections.abc import Mapping
from math import isnan
from typing import Any, NamedTuple

import pandas as pd

from contrastlab.report.statistics import Sample, Welch, welch, with_holm

KEY = ["paper", "table", "row", "model", "slots", "negatives", "scope", "steps", "metric"]
"""The columns that identify a cell. All are text, and empty where a table has no such thing."""
CELL_COLUMNS = [
    *KEY,
    "mean",
    "std",
    "seeds",
    "at_scale",
    "collapsed",
    "changes",
    "preset",
    "policy",
]
LEVEL = 0.05
NOT_RUN, SCALED_DOWN, DIFFERS = "not run", "other scale: not comparable", "differs"


class OurCell(NamedTuple):
    key: Mapping[str, object]
    """Its values of KEY, but for the paper and the table."""
    values: list[float]
    """One per seed."""
    scores: pd.DataFrame
    """The per-seed scores behind them."""


def compare_cells(published: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Tests each cell against the published one, with Holm's adjustment per table and scale."""
    by_key = {tuple(cell[name] for name in KEY): cell for cell in ours.to_dict("records")}
    records = []
    for theirs in published.to_dict("records"):
        record = {name: theirs[name] for name in KEY if name != "negatives"}
        record |= {f"published_{name}": theirs[name] for name in ("mean", "std", "seeds")}
        cell = by_key.get(tuple(theirs[name] for name in KEY), {})
        record |= {name: cell.get(name) for name in ("mean", "std", "seeds")}
        record |= _test(cell, theirs)._asdict()
        scale = cell and ("paper" if cell["at_scale"] else "other")
        origin = {"scale": scale or "", "preset": cell.get("preset", "")}
        records.append(record | origin | {key: cell.get(key) for key in ("collapsed", "changes")})
    table = pd.DataFrame(records).astype(
        dict.fromkeys(["published_seeds", "seeds", "collapsed"], "Int64")
        | {"mean": float, "std": float}
    )
    table = with_holm(table, ["paper", "table", "scale"])
    readings = list(map(_reading, table.to_dict("records")))
    table.insert(list(table).index("scale") + 1, "reading", readings)
    return table


def _test(ours: Mapping[Any, Any], theirs: Mapping[Any, Any]) -> Welch:
    if not ours:
        return Welch(float("nan"), reason=NOT_RUN)
    if isnan(theirs["std"]):
        return Welch(ours["mean"] - theirs["mean"], reason="no published spread")
    a, b = (Sample(one["mean"], one["std"], int(one["seeds"])) for one in (ours, theirs))
    return welch(a, b, ours["collapsed"])


def _reading(cell: Mapping[Any, Any]) -> str:
    """Returns a comparison in words. Only runs at the paper's settings can agree or disagree."""
    if cell["scale"] != "paper":
        return SCALED_DOWN if cell["scale"] else NOT_RUN
    if cell["collapsed"]:
        return "collapsed"
    if cell["reason"]:
        return "not tested"
    return DIFFERS if cell["p_holm"] < LEVEL else "no significant difference"
