"""One probe's scores on disk: a tidy CSV file, a row per split and variable."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from contrastlab.files import Format, read_rows, write_rows

PROBE_SCORES = Format("contrastlab.probe", 1)


class ProbeScore(NamedTuple):
    split: str
    variable: str
    categories: tuple[str, ...]
    f1: float
    accuracy: float
    """Both from 0 to 1, as in the paper."""
    majority_f1: float = 0
    """Of always answering the commonest training label."""
    tied: float = 0
    """The percentage of pairs of frames that share their features."""


def write_probe_scores(path: Path, scores: Iterable[ProbeScore]) -> None:
    rows = [(s.split, s.variable, "|".join(s.categories), *s[3:]) for s in scores]
    write_rows(path, PROBE_SCORES, ProbeScore._fields, rows)


def read_probe_scores(path: Path) -> list[ProbeScore]:
    return read_rows(path, PROBE_SCORES, _parse)


def _parse(row: Mapping[str, str]) -> ProbeScore:
    f1, accuracy = float(row["f1"]), float(row["accuracy"])
    if not (0 <= f1 <= 1 and 0 <= accuracy <= 1):
        raise ValueError(f"a score of {row['variable']} lies outside 0 to 1")
    categories = tuple(filter(None, row["categories"].split("|")))
    beside = float(row["majority_f1"]), float(row["tied"])
    return ProbeScore(row["split"], row["variable"], categories, f1, accuracy, *beside)
