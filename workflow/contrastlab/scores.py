"""One run's scores on disk: a tidy CSV file, a row per figure."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from contrastlab.errors import ContrastlabError
from contrastlab.files import Format, require_file, write_csv

SCORES = Format("contrastlab.scores", 1)


class Score(NamedTuple):
    protocol: str
    scope: str
    steps: int
    metric: str
    value: float
    """In percent."""

    @property
    def key(self) -> tuple[str, str, int, str]:
        return self.protocol, self.scope, self.steps, self.metric


def write_scores(path: Path, scores: Iterable[Score]) -> None:
    rows = [(*score, *SCORES.header.values()) for score in scores]
    write_csv(path, (*Score._fields, *SCORES.header), rows)


def read_scores(path: Path) -> list[Score]:
    require_file(path)
    scores = []
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                SCORES.check(row, path)
                steps, value = int(row["steps"]), float(row["value"])
                if not 0 <= value <= 100:
                    raise ValueError(f"{value} is not a percentage")
                scores.append(Score(row["protocol"], row["scope"], steps, row["metric"], value))
    except (KeyError, ValueError, csv.Error) as error:
        raise ContrastlabError(f"{path} is damaged ({error}): delete it to score again") from error
    return scores
