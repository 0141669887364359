"""Lays the comparison out as the papers' tables, with two figures in each cell."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from contrastlab.evidence.comparison import DIFFERS
from contrastlab.report import words
from contrastlab.report.bvsdim import words as second
from contrastlab.report.per_seed import Cell
from contrastlab.report.tables import heading


class Both(NamedTuple):
    ours: str
    published: str
    differs: bool


class Line(NamedTuple):
    labels: list[str]
    cells: list[Both | None]
    seeds: str
    scale: str
    """Empty if none of it was run."""


class Beside(NamedTuple):
    output: str
    title: str
    labels: list[str]
    columns: list[tuple[str, str]]
    lines: list[Line]
    run: int
    cells: int


PAPERS = {"biza": "Biza et al.", "mengistu": "Mengistu et al."}
TITLES = {
    "table1": "Table 1: immovable grid worlds and short Atari",
    "table2": "Table 2: short Atari with tuned settings",
    "table3": "Table 3: full Atari",
    "control": "Section 4.1: every object movable",
    "bvsdim/table1": "Table 1: F1 from consecutive frames",
    "bvsdim/table2": "Table 2: F1 from shuffled frames",
    "bvsdim/table3": "Table 3: F1 by category",
    "bvsdim/table4": "Table 4: accuracy on Boxing",
}


def tables_beside(comparison: pd.DataFrame) -> Iterator[Beside]:
    for _, table in comparison.groupby(["paper", "table"], sort=False):
        cells = table.to_dict("records")
        paper, name = cells[0]["paper"], cells[0]["table"]
        first = paper == "biza"
        place_data = {(_labels(cell), _column(cell)): cell for cell in cells}
        rows, columns = (list(dict.fromkeys(side)) for side in zip(*place_data, strict=True))
        lines = []
        for row in rows:
            own = [place_data.get((row, column)) for column in columns]
            run = [cell for cell in own if cell and cell["scale"]]
            seeds = str(min(cell["seeds"] for cell in run)) if run else ""
            scale = " and ".join(sorted({cell["scale"] for cell in run}))
            lines.append(
                Line(list(row), [(cell and _both(cell)) or None for cell in own], seeds, scale)
            )
        output = name if first else f"bvsdim/{name}"
        title, labels = f"{PAPERS[paper]}, {TITLES[output]}", words.ROW if first else [""]
        yield Beside(output, title, labels, columns, lines, int(table["mean"].count()), len(table))


def _labels(cell: Mapping[Any, Any]) -> tuple[str, ...]:
    if cell["paper"] == "biza":
        return words.dataset(cell["row"]), words.METHODS[cell["model"]], cell["slots"]
    name = cell["row"] if cell["table"] == "table4" else second.game(cell["row"])
    return (second.CATEGORIES.get(cell["row"], name),)


def _column(cell: Mapping[Any, Any]) -> tuple[str, str]:
    if cell["paper"] == "biza":
        shown = Cell(cell["scope"], int(cell["steps"]), cell["metric"])
        return heading(shown, with_scope=cell["table"] == "table3")
    name = cell["model"].removeprefix("frameskip_")
    skip = "NoFrameskip" if name == cell["model"] else "Frameskip"
    return skip * (cell["table"] == "table1"), second.method(name)


def _both(cell: Mapping[Any, Any]) -> Both:
    places = 1 if cell["paper"] == "biza" else 2
    ours = words.marked(words.spread(cell["mean"], cell["std"], places), cell["collapsed"])
    published = words.spread(cell["published_mean"], cell["published_std"], places)
    return Both(ours if cell["scale"] else "", published, cell["reading"] == DIFFERS)
