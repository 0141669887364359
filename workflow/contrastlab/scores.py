"""One run's scores on disk: a tidy CSV file, a row per figure."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from contrastlab.files import Format, read_rows, write_rows

SCORES = Format("contrastlab.scores", 1)


class Score(NamedTuple):
    protocol: str
    scope: str
    steps: int
    metric: str
    value: float
    """In percent, as are the next two."""
    no_change: float = 0
    """The score of predicting that the first code stays as it is."""
    tied: float = 0
    """Of pairs of states, those that share a code. It is the same in all of a run's rows."""

    @property
    def key(self) -> tuple[str, str, int, str]:
        return self.protocol, self.scope, self.steps, self.metric


def write_scores(path: Path, scores: Iterable[Score]) -> None:
    write_rows(path, SCORES, Score._fields, scores)


def read_scores(path: Path) -> list[Score]:
    return read_rows(path, SCORES, _parse)


def _parse(row: Mapping[str, str]) -> Score:
    figures = [float(row[name]) for name in ("value", "no_change", "tied")]
    for figure in figures:
        if not 0 <= figure <= 100:
            raise ValueError(f"{figure} is not a percentage")
    return Score(row["protocol"], row["scope"], int(row["steps"]), row["metric"], *figures)
