"""Scores on disk: those of ranking, probing and planning, and a tuning's choice."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from contrastlab.storage.files import Format, read_json, read_rows, write_rows

SCORES = Format("contrastlab.scores", 1)
COLLAPSED_FROM = 50.0
"""An encoder has collapsed if this percentage of pairs of states share a code."""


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


DIVERGED = Score("diverged", "global", 0, "none", 0)
"""The only row in the file of a tuning candidate that diverged."""


def write_scores(path: Path, scores: Iterable[Score]) -> None:
    write_rows(path, SCORES, Score._fields, scores)


def read_scores(path: Path) -> list[Score]:
    return read_rows(path, SCORES, _parse_score)


def _parse_score(row: Mapping[str, str]) -> Score:
    figures = [float(row[name]) for name in ("value", "no_change", "tied")]
    for figure in figures:
        if not 0 <= figure <= 100:
            raise ValueError(f"{figure} is not a percentage")
    return Score(row["protocol"], row["scope"], int(row["steps"]), row["metric"], *figures)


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
    return read_rows(path, PROBE_SCORES, _parse_probe_score)


def _parse_probe_score(row: Mapping[str, str]) -> ProbeScore:
    f1, accuracy = float(row["f1"]), float(row["accuracy"])
    if not (0 <= f1 <= 1 and 0 <= accuracy <= 1):
        raise ValueError(f"a score of {row['variable']} lies outside 0 to 1")
    categories = tuple(filter(None, row["categories"].split("|")))
    beside = float(row["majority_f1"]), float(row["tied"])
    return ProbeScore(row["split"], row["variable"], categories, f1, accuracy, *beside)


PLANNING_SCORES = Format("contrastlab.planning", 1)


class PlanningScore(NamedTuple):
    steps: int
    success: float
    """The percentage of episodes that end on the goal, when the model chooses the actions."""
    random: float
    """The same for random actions."""
    true_state: float
    """The same for the greedy policy on the true state."""


def write_planning_scores(path: Path, scores: Iterable[PlanningScore]) -> None:
    write_rows(path, PLANNING_SCORES, PlanningScore._fields, scores)


def read_planning_scores(path: Path) -> list[PlanningScore]:
    def parse(row: Mapping[str, str]) -> PlanningScore:
        return PlanningScore(int(row["steps"]), *(float(row[n]) for n in PlanningScore._fields[1:]))

    return read_rows(path, PLANNING_SCORES, parse)


CHOICE = Format("contrastlab.choice", 1)


def read_choice(path: Path) -> tuple[int, float]:
    """Returns the batch size and the learning rate that a tuning chose."""
    return read_json(
        path, CHOICE, lambda c: (int(c["batch_size"]), float(c["learning_rate"])), "choose"
    )
