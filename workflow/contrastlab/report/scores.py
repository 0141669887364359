"""Reads the scores of runs, for any paper's tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from contrastlab.config.sections import HORIZONS
from contrastlab.jobs.outputs import Output
from contrastlab.storage.scores import COLLAPSED_FROM, ProbeScore, Score, read_scores, require_whole

PROBE_SPLITS = ("validation", "test")
NO_LEAD = 0.01  # in F1, which Mengistu et al. count as a tie


class Cell(NamedTuple):
    """One of a run's ranking scores."""

    scope: str
    steps: int
    metric: str

    @property
    def column(self) -> str:
        return f"{self.metric}_{self.scope}_{self.steps}"

    def heading(self, with_scope: bool) -> tuple[str, str]:
        """Returns the group and the heading of its column."""
        metric = {"hits1": "H@1", "mrr": "MRR"}[self.metric]
        scope = f" ({self.scope[0].upper()})" if with_scope else ""
        return f"{self.steps} step{'s' * (self.steps > 1)}", metric + scope


GLOBAL_AND_LOCAL = [Cell(s, steps, "hits1") for steps in HORIZONS for s in ("global", "local")]


class Level(NamedTuple):
    """A probe's scores for one variable, for a category of them, or for all."""

    split: str
    level: str
    name: str
    f1: float
    accuracy: float


def read_ranking(path: Path, protocol: str, cells: Iterable[Cell]) -> list[Score]:
    """Returns all scores in the file, which must have `cells`, and each kind at each step."""
    found = read_scores(path)
    keys = [score.key for score in found]
    every = {*product(*map(set, zip(*keys, strict=True))), *((protocol, *cell) for cell in cells)}
    require_whole(path, sorted(keys) == sorted(every))
    return found


def probe_levels(scores: Sequence[ProbeScore], level: str, name: str) -> Iterator[Level]:
    """Yields each split's scores by variable, by category, and overall as (`level`, `name`).

    The overall score is the mean within each category, and then over categories.
    """
    for split in PROBE_SPLITS if scores else ():
        variables, categories = [score for score in scores if score.split == split], []
        yield from (Level(split, "variable", s.variable, s.f1, s.accuracy) for s in variables)
        for category in dict.fromkeys(category for s in variables for category in s.categories):
            members = [s for s in variables if category in s.categories]
            categories.append(Level(split, "category", category, *_means(members)))
        yield from categories
        yield Level(split, level, name, *_means(categories))


def majority_levels(scores: Sequence[ProbeScore]) -> Iterator[Level]:
    """Yields the `probe_levels` of always answering the commonest label, whose `f1` is chance."""
    return probe_levels(
        [score._replace(f1=score.majority_f1) for score in scores], "dataset", "all"
    )


def _means(scores: Sequence[ProbeScore | Level]) -> tuple[float, float]:
    return fmean(score.f1 for score in scores), fmean(score.accuracy for score in scores)


def count_collapsed(rows: pd.DataFrame) -> int:
    """Returns how many of the runs and seeds behind these scores have a collapsed encoder."""
    collapsed = rows["collapsed"] > 0 if "collapsed" in rows else rows["tied"] >= COLLAPSED_FROM
    return len(rows.loc[collapsed, ["run", "seed"]].drop_duplicates())


def has_collapsed(scores: Sequence[ProbeScore], method: str) -> bool:
    """Whether most frames share their features, or probes do no better than a constant guess."""
    if not scores or method == "majority":
        return False
    lead = fmean(score.f1 - score.majority_f1 for score in scores if score.split == "test")
    return scores[0].tied >= COLLAPSED_FROM or lead <= NO_LEAD


def provenance_columns(output: Output) -> dict[str, str]:
    return {"preset": output.preset, "changes": "; ".join(output.changes)}
