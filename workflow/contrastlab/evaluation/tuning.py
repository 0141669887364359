"""Chooses a batch size and learning rate by scores on validation episodes."""

from collections.abc import Sequence
from math import isnan, nan
from pathlib import Path
from statistics import fmean
from typing import Any

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import TuningSpec
from contrastlab.progress import log
from contrastlab.storage.files import write_json
from contrastlab.storage.scores import CHOICE, DIVERGED, Score, read_scores, require_whole

# Not the authors' protocol, under which a candidate that collapsed would win.
CRITERION = ("described", "global", "mrr")  # at the longest horizon


def choose(spec: TuningSpec, files: Sequence[Path]) -> dict[str, Any]:
    """Picks the best mean score; the first wins ties. `files` are by candidate, then by seed.

    A candidate that diverged at any seed has no score.
    """
    values, tried = (max(_criteria(path), default=None) for path in files), []
    for candidate in spec.candidates:
        score = fmean(getattr(next(values), "value", nan) for _ in spec.seeds)
        tried.append({**candidate.model_dump(), "score": None if isnan(score) else score})
    if not (scored := [candidate for candidate in tried if candidate["score"] is not None]):
        raise ContrastlabError("every candidate of this tuning diverged: add a lower learning rate")
    best = max(scored, key=lambda candidate: candidate["score"])
    return {
        "batch_size": best["batch_size"],
        "learning_rate": best["learning_rate"],
        "criterion": max((one.key for file in files for one in _criteria(file)), default=None),
        "scoring": spec.scoring,
        "seeds": spec.seeds,
        "candidates": tried,
    }


def _criteria(path: Path) -> list[Score]:
    """Returns the criterion at each horizon, or nothing if the candidate diverged."""
    scores = read_scores(path)
    found = [one for one in scores if (one.protocol, one.scope, one.metric) == CRITERION]
    require_whole(path, bool(found) or scores == [DIVERGED])
    return found


def write_choice(spec: TuningSpec, scores: list[Path], out: Path) -> None:
    """Job: chooses a batch size and learning rate from the candidates' validation scores."""
    choice = choose(spec, scores)
    log.info("chose batch size %(batch_size)d and learning rate %(learning_rate)g", choice)
    write_json(out, CHOICE, choice)
