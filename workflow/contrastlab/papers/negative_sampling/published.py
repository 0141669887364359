"""How this paper's outputs map to the cells of published.csv, and how the report labels those."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from contrastlab.jobs.outputs import Output
from contrastlab.report.columns import ranking_column
from contrastlab.report.comparison import OurCell
from contrastlab.report.labels import dataset_label, method_label
from contrastlab.report.scores import Cell, read_long_table

DECIMALS = 1
HEADINGS = ["Data set", "Model", "Slots"]
COMPARED = ("table1", "table2", "table3", "control", "figure6")


def our_cells(output: Output, source: Path) -> Iterator[OurCell]:
    if output.name not in COMPARED:
        return
    scores = read_long_table(output, source).query("protocol == 'authors'")
    for _, part in scores.groupby(["row", "score"], sort=False):
        row, cell = output.rows[part["row"].iloc[0]], {k: part[k].iloc[0] for k in Cell._fields}
        key = {"row": row.dataset, "model": row.method, "slots": row.slots, **cell}
        yield OurCell(key | {"negatives": row.negatives or ""}, part["value"].tolist(), part)


def row_labels_of(cell: Mapping[Any, Any]) -> tuple[str, ...]:
    return dataset_label(cell["row"]), method_label(cell["model"]), cell["slots"]


def heading_of(cell: Mapping[Any, Any]) -> tuple[str, str]:
    shown = Cell(cell["scope"], int(cell["steps"]), cell["metric"])
    return ranking_column(shown, with_scope=cell["table"] == "table3")[1:3]
