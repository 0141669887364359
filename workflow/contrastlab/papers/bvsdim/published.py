"""How this paper's outputs map to the cells of published.csv, and how the report labels those."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from contrastlab.jobs.outputs import Output
from contrastlab.papers.bvsdim.scores import (
    CATEGORIES,
    at_level,
    games_run,
    probe_scores,
    published_games,
)
from contrastlab.papers.bvsdim.tables import TABLES, Column
from contrastlab.report.comparison import OurCell
from contrastlab.report.labels import dataset_label, method_label

DECIMALS = 2
HEADINGS = [""]


def our_cells(output: Output, source: Path) -> Iterator[OurCell]:
    """Yields the reproduced cells. A mean over games is given only for the paper's games."""
    if output.short_name not in TABLES:
        return
    level, metric, _ = TABLES[output.short_name]
    scores = at_level(probe_scores(output, source), level)
    for _, of_column in scores.groupby(list(Column._fields), sort=False):
        column = Column(*of_column[list(Column._fields)].iloc[0])
        all_games = games_run(output, column.frame_skip) == published_games(column.frame_skip)
        rows = (
            dict(list(of_column.groupby("name", sort=False)))
            if all_games or level != "category"
            else {}
        )
        rows |= {"mean": of_column} if all_games and level == "game" else {}
        for name, part in rows.items():
            key = {"row": name, "model": column.key, "metric": metric}
            yield OurCell(key, part.groupby("seed")[metric].mean().tolist(), part)


def row_labels_of(cell: Mapping[Any, Any]) -> tuple[str, ...]:
    name = cell["row"] if cell["table"] == "table4" else dataset_label(cell["row"])
    return (CATEGORIES.get(cell["row"], name),)


def heading_of(cell: Mapping[Any, Any]) -> tuple[str, str]:
    method = cell["model"].removeprefix("frameskip_")
    skip = "NoFrameskip" if method == cell["model"] else "Frameskip"
    return skip * (cell["table"] == "table1"), method_label(method)
