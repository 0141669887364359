"""The columns of a table of scores, and their cells."""

from collections.abc import Iterable, Mapping
from math import isnan, nan
from typing import Any, NamedTuple

from contrastlab.report.scores import FLOORS, Cell
from contrastlab.report.typeset import Mean

BOLD_NOTE = "Bold marks a data set's best mean, unless a trivial baseline does as well."


class Column(NamedTuple):
    name: str
    """A score, or any other column of `Scores.by_row`."""
    group: str
    heading: str
    decimals: int = 1
    higher_is_better: bool = True


def steps_label(steps: int) -> str:
    return f"{steps} step{'s' * (steps > 1)}"


def ranking_column(cell: Cell, with_scope: bool = True) -> Column:
    metric = {"hits1": "H@1", "mrr": "MRR"}[cell.metric]
    scope = f" ({cell.scope[0].upper()})" * with_scope
    return Column(cell.name, steps_label(cell.steps), metric + scope)


def cells_of(record: Mapping[Any, Any], columns: Iterable[Column]) -> list[Mean]:
    """Returns the cells of a row of `Scores.by_row`. The scores of a data set compete for bold."""
    cells = []
    for name, _, _, decimals, higher_is_better in columns:
        if isnan(mean := record.get(f"{name}_mean", nan)):
            cells.append(Mean(record.get(name, nan), decimals=decimals))
            continue
        competes = higher_is_better and not record.get("collapsed")
        beaten = any(mean <= record.get(f"{name}_{floor}", nan) for floor in FLOORS)
        contest = (record["dataset"], name) if competes else None
        cells.append(Mean(mean, record.get(f"{name}_std", nan), decimals, contest, beaten))
    return cells
