"""Gathers the scores behind a table or figure into tidy rows."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from contrastlab.collapse import COLLAPSED_FROM
from contrastlab.errors import ContrastlabError
from contrastlab.settings.jobs import ReportJob
from contrastlab.storage.scores import Score, read_scores

TUNED = "ours, tuned on validation"
TUNING = ["batch_size", "learning_rate", "settings"]
IDENTITY = ["dataset", "model", "slots", "beta", "negatives", *TUNING]
ORIGIN = ["preset", "warmup_policy", "changes"]
# Left out of an output in which no row has them.
OPTIONAL = ["negatives", *TUNING, "warmup_policy"]


class Cell(NamedTuple):
    """A score that an output shows."""

    scope: str
    steps: int
    metric: str


def gather(job: ReportJob, scores: Sequence[Path], needed: Iterable[Cell]) -> pd.DataFrame:
    """`scores` go row by row, then seed by seed. The index is the number of the job's row."""
    if any(row.run is None for row in job.rows):
        raise ContrastlabError(f"a tuning of {job.name} has not chosen yet: run the build again")
    wanted = [("authors", *cell) for cell in needed]
    runs = [(n, row, seed) for n, row in enumerate(job.rows) for seed in row.seeds]
    records = []
    for (number, row, seed), path in zip(runs, scores, strict=True):
        found = checked_scores(path, wanted)
        tuned = [row.batch_size, row.learning_rate, TUNED if row.tuning else None]
        identity = [row.dataset, row.method, row.slots, row.beta, row.negatives, *tuned]
        origin = [job.preset, row.policy, "; ".join(job.changes), row.run]
        records += [[number, *identity, seed, *score, *origin] for score in found]
    columns = ["row", *IDENTITY, "seed", *Score._fields, *ORIGIN, "run"]
    table = pd.DataFrame(records, columns=columns).set_index("row").astype({"batch_size": "Int64"})
    return table.drop(columns=[name for name in OPTIONAL if table[name].isna().all()])


def checked_scores(path: Path, wanted: Iterable[tuple[str, str, int, str]]) -> list[Score]:
    found = read_scores(path)
    keys = [score.key for score in found]
    if any(keys.count(key) != 1 for key in wanted):
        raise ContrastlabError(f"{path} lacks or repeats a score: delete it to score again")
    return found


def values(
    rows: pd.DataFrame, cell: Cell, protocol: str = "authors", column: str = "value"
) -> "pd.Series[float]":
    """One per seed, if `rows` are those of one run."""
    keys = rows[["protocol", *Cell._fields]]
    return rows[column][(keys == [protocol, *cell]).all(axis=1).to_numpy()]


def collapsed(rows: pd.DataFrame) -> int:
    """How many of the encoders behind these scores, of either paper, have collapsed."""
    return len(rows.loc[rows["tied"] >= COLLAPSED_FROM, ["run", "seed"]].drop_duplicates())


def labels(run: pd.DataFrame, names: list[str]) -> dict[str, object]:
    """Those of the columns `names` that the output has, from the rows of one run."""
    return {name: run[name].iloc[0] for name in names if name in run}
