"""Gathers probes' scores into tidy rows: of each variable, each category and each game."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd

from contrastlab.errors import ContrastlabError
from contrastlab.settings.bvsdim.jobs import OutputJob
from contrastlab.storage.scores import ProbeScore, read_probe_scores

SPLITS = ("validation", "test")
COLUMNS = [
    *("game", "frame_skip", "method", "seed", "split", "level", "name", "f1", "accuracy"),
    *("tied", "preset", "changes", "run"),
]

Level = tuple[str, str, float, float]
"""The level, the name there, F1 and accuracy."""


def gather(job: OutputJob, scores: Sequence[Path]) -> pd.DataFrame:
    """`scores` go entry by entry, then seed by seed."""
    paths, records = iter(scores), []
    probed: dict[tuple[str, int], list[str]] = {}
    for entry in job.entries:
        for seed in job.seeds:
            found = read_probe_scores(next(paths))
            for split in SPLITS:
                own = [score for score in found if score.split == split]
                names = [score.variable for score in own]
                if not own or names != probed.setdefault((entry.game, entry.frame_skip), names):
                    raise ContrastlabError(
                        f"the scores in {entry.run}/seed{seed} are not of the same variables as "
                        f"the others of {entry.game}: delete the damaged ones to score again"
                    )
                identity = [entry.game, entry.frame_skip, entry.method, seed, split]
                origin = [own[0].tied, job.preset, "; ".join(job.changes), entry.run]
                records += [[*identity, *level, *origin] for level in levels(own, entry.game)]
    return pd.DataFrame(records, columns=COLUMNS)


def levels(scores: Sequence[ProbeScore], game: str, top: str = "game") -> Iterator[Level]:
    """A game's score is the mean within each category, and then over categories."""
    yield from (("variable", s.variable, s.f1, s.accuracy) for s in scores)
    means = []
    for category in dict.fromkeys(category for s in scores for category in s.categories):
        members = [s for s in scores if category in s.categories]
        means.append((fmean(s.f1 for s in members), fmean(s.accuracy for s in members)))
        yield "category", category, *means[-1]
    yield top, game, fmean(f1 for f1, _ in means), fmean(accuracy for _, accuracy in means)


def at_level(per_seed: pd.DataFrame, level: str, split: str = "test") -> pd.DataFrame:
    return per_seed[(per_seed["level"] == level) & (per_seed["split"] == split)]
