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
from contrastlab.storage.scores import CHOICE, DIVERGED, read_scores

# Not the authors' protocol, under which a candidate that collapsed would win.
CRITERION = ("described", "global", 10, "mrr")


def choose(spec: TuningSpec, files: Sequence[Path]) -> dict[str, Any]:
    """Picks the best mean score; the first wins ties. `files` are by candidate, then by seed.

    A candidate that diverged at any seed has no score.
    """
    values, tried = iter([_criterion(path) for path in files]), []
    for candidate in spec.candidates:
        score = fmean(next(values) for _ in spec.seeds)
        tried.append({**candidate.model_dump(), "score": None if isnan(score) else score})
    if not (scored := [candidate for candidate in tried if candidate["score"] is not None]):
        raise ContrastlabError("every candidate of this tuning diverged: add a lower learning rate")
    best = max(scored, key=lambda candidate: candidate["score"])
    return {
        "batch_size": best["batch_size"],
        "learning_rate": best["learning_rate"],
        "criterion": CRITERION,
        "scoring": spec.scoring,
        "seeds": spec.seeds,
        "candidates": tried,
    }


def _criterion(path: Path) -> float:
    for score in read_scores(path):
        if score == DIVERGED:
            return nan
        if score.key == CRITERION:
            return score.value
    raise ContrastlabError(f"{path} lacks a score: delete it to score again")


def write_choice(spec: TuningSpec, scores: list[Path], out: Path) -> None:
    """Job: chooses a batch size and learning rate from the candidates' validation scores."""
    choice = choose(spec, scores)
    log.info("chose batch size %(batch_size)d and learning rate %(learning_rate)g", choice)
    write_json(out, CHOICE, choice)
