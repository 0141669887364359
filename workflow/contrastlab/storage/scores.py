"""Scores on disk: those of ranking, probing and planning, and a tuning's choice."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import Format, read_json, read_rows, write_rows

SCORES = Format("contrastlab.scores", 2)
COLLAPSED_FROM = 50.0
"""A model has collapsed if this percentage of pairs of states share a code."""


class Score(NamedTuple):
    protocol: str
    scope: str
    steps: int
    metric: str
    value: float
    """In percent, as are the rest."""
    no_change: float = 0
    """The score of predicting that the first code stays as it is."""
    tied: float = 0
    """Of pairs of states, those that share a code. It is the same in all of a run's rows."""
    chance: float | None = None
    """The mean score of candidates in a random order. Version 1 did not store it."""

    @property
    def key(self) -> tuple[str, str, int, str]:
        return self.protocol, self.scope, self.steps, self.metric


DIVERGED = Score("diverged", "global", 0, "none", 0)
"""The only row in the file of a tuning candidate that diverged."""


def require_whole(path: Path, is_whole: bool) -> None:
    if not is_whole:
        raise ContrastlabError(f"{path} lacks or repeats a score: delete it to score again")


def write_scores(path: Path, scores: Iterable[Score]) -> None:
    write_rows(path, SCORES, Score._fields, scores)


def read_scores(path: Path) -> list[Score]:
    scores = read_rows(path, SCORES, _parse_score)
    return _without_tied_hits(scores) if scores and scores[0].chance is None else scores


def _parse_score(row: Mapping[str, str]) -> Score:
    figures = [float(row[name]) for name in ("value", "no_change", "tied")]
    figures += [float(row["chance"])] if row.get("chance") else []
    for figure in figures:
        if not 0 <= figure <= 100:
            raise ValueError(f"{figure} is not a percentage")
    return Score(row["protocol"], row["scope"], int(row["steps"]), row["metric"], *figures)


def _without_tied_hits(scores: list[Score]) -> list[Score]:
    """Version 1 counted the authors' global ties as hits, so a broken model was perfect there.

    The other protocol shows such a model up, and its scores then stand in.
    """
    described = {one.key[1:]: one for one in scores if one.protocol == "described"}
    last = "global", max(one.steps for one in scores), "hits1"
    claimed = next((one.value for one in scores if one.key == ("authors", *last)), 0)
    if claimed < 90 or last not in described or claimed - described[last].value < 50:
        return scores
    return [described.get(s.key[1:], s)._replace(protocol=s.protocol, tied=100) for s in scores]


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
    scores = read_rows(path, PROBE_SCORES, _parse_probe_score)
    names = [[s.variable for s in scores if s.split == split] for split in ("validation", "test")]
    require_whole(path, names[0] == names[1])
    return scores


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


def read_planning_scores(path: Path, horizons: tuple[int, ...]) -> list[PlanningScore]:
    def parse(row: Mapping[str, str]) -> PlanningScore:
        return PlanningScore(int(row["steps"]), *(float(row[n]) for n in PlanningScore._fields[1:]))

    scores = read_rows(path, PLANNING_SCORES, parse)
    require_whole(path, tuple(score.steps for score in scores) == horizons)
    return scores


CHOICE = Format("contrastlab.choice", 1)


def read_choice(path: Path) -> tuple[int, float]:
    """Returns the batch size and the learning rate that a tuning chose."""
    return read_json(
        path, CHOICE, lambda c: (int(c["batch_size"]), float(c["learning_rate"])), "choose"
    )


NUMBERS = Format("contrastlab.numbers", 1)


def write_numbers(path: Path, numbers: Mapping[str, float]) -> None:
    write_rows(path, NUMBERS, ("score", "value"), numbers.items())


def read_numbers(path: Path) -> dict[str, float]:
    """Returns what a score's function returned."""
    numbers = read_rows(path, NUMBERS, lambda row: (row["score"], float(row["value"])))
    require_whole(path, 0 < len(dict(numbers)) == len(numbers))
    return dict(numbers)
