"""Keeps copies of a user's training episodes out of the test split."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from contrastlab.config.sections import HORIZONS
from contrastlab.data.episodes import Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log

SHARED_STEPS = 6  # most of the ranked steps. In a small world, shorter runs recur by chance.


def without_copies(
    test: Iterable[Episodes], train: Iterable[Episodes], fewest: int, ranked: int = max(HORIZONS)
) -> Iterator[Episodes]:
    """Yields test episodes whose `ranked` steps hold no SHARED_STEPS successive training ones.

    A shorter episode is a copy if all of its steps are.
    """
    # Joined end to end, as the pieces of one recording are, so that a shifted copy is found too.
    trained = [step for part in train for steps in _steps(part) for step in steps]
    known = cache(lambda length: set(_runs(trained, length)))

    def is_new(steps: list[int]) -> bool:
        length = min(len(steps), SHARED_STEPS)
        return known(length).isdisjoint(_runs(steps, length))

    total = kept = 0
    for part in test:
        new = np.array([is_new(steps[:ranked]) for steps in _steps(part)])
        total, kept = total + len(part), kept + int(new.sum())
        if new.any():
            yield part.chosen(new)
    found = f"{total - kept} of the {total} test episodes repeat training ones"
    if kept < min(fewest, total):
        raise ContrastlabError(
            f"{found}, which leaves {kept}, and a pool needs {fewest}: give test episodes that "
            "were not trained on" + ", or lower ranking.pool" * (kept > 1)
        )
    if kept < total:
        log.warning("%s, and are left out", found)


def _steps(episodes: Episodes) -> Iterator[list[int]]:
    """Yields for each episode a hash of each step: its frame, its action and the next frame."""
    frames = [hash(frame.tobytes()) for frame in episodes.frames]
    actions = episodes.actions.astype(np.float32)
    for span in episodes.spans():
        firsts = span[episodes.stack - 1 : -1]
        yield [hash((frames[n], actions[n].tobytes(), frames[n + 1])) for n in firsts]


def _runs(steps: Sequence[int], length: int) -> Iterator[int]:
    return (hash(tuple(steps[n : n + length])) for n in range(len(steps) - length + 1))
