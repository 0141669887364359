"""Chooses a batch size and learning rate by scores on validation episodes."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from contrastlab.errors import ContrastlabError
from contrastlab.settings.jobs import TuningSpec
from contrastlab.storage.scores import read_scores

# Not the authors' protocol, under which a candidate that collapsed would win.
CRITERION = ("described", "global", 10, "mrr")


def choose(job: TuningSpec, files: Sequence[Path]) -> dict[str, Any]:
    """`files` go candidate by candidate, then seed by seed. The earliest wins a tie."""
    values = iter([_criterion(path) for path in files])
    tried = [
        {**candidate.model_dump(), "score": fmean(next(values) for _ in job.seeds)}
        for candidate in job.candidates
    ]
    best = max(tried, key=lambda candidate: candidate["score"])
    return {
        "batch_size": best["batch_size"],
        "learning_rate": best["learning_rate"],
        "criterion": CRITERION,
        "scoring": job.scoring,
        "seeds": job.seeds,
        "candidates": tried,
    }


def _criterion(path: Path) -> float:
    for score in read_scores(path):
        if score.key == CRITERION:
            return score.value
    raise ContrastlabError(f"{path} lacks a score: delete it to score again")
