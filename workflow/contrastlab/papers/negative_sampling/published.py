"""How this paper's outputs map to the cells of published.csv, and how the report labels those."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from contrastlab.jobs.outputs import Output
from contrastlab.papers.negative_sampling.scores import (
    ALL_CELLS,
    ROW_HEADINGS,
    cell_values,
    ranking_scores,
)
from contrastlab.report.comparison import OurCell
from contrastlab.report.labels import dataset_label, method_label
from contrastlab.report.scores import Cell

DECIMALS = 1
HEADINGS = ROW_HEADINGS
COMPARED = ("table1", "table2", "table3", "control", "figure6")


def our_cells(output: Output, source: Path) -> Iterator[OurCell]:
    if output.name not in COMPARED:
        return
    scores = ranking_scores(output, source, ALL_CELLS)
    for (number, row), cell in product(enumerate(output.rows), ALL_CELLS):
        run, model = scores.loc[[number]], {"model": row.method, "slots": row.slots}
        key = {"row": row.dataset, **model, "negatives": row.negatives or "", **cell._asdict()}
        yield OurCell(key, cell_values(run, cell).tolist(), run)


def row_labels_of(cell: Mapping[Any, Any]) -> tuple[str, ...]:
    return dataset_label(cell["row"]), method_label(cell["model"]), cell["slots"]


def heading_of(cell: Mapping[Any, Any]) -> tuple[str, str]:
    shown = Cell(cell["scope"], int(cell["steps"]), cell["metric"])
    return shown.heading(with_scope=cell["table"] == "table3")
