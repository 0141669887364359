"""Two ranking protocols: as in Biza et al.'s program ("authors") and in their paper ("described").

Each function takes, for n queries with m candidates each: `distances` (n, m); `target` (n,), the
right candidate; and `same` (n, m), true where a candidate has the target's ground-truth state.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Columns = NDArray[np.intp]


class Ranked(NamedTuple):
    """Per query, each in [0, 1]."""

    hit: Floats
    reciprocal_rank: Floats


def authors_global(distances: Floats, target: Columns, same: Mask | None) -> Ranked:
    """Ties are hits, so a collapsed model is perfect. With `same`, duplicates are hits too."""
    return _count_duplicates_as_hits(
        1 + (distances < _target_distance(distances, target)).sum(1), distances, same
    )


def authors_local(distances: Floats, target: Columns, same: Mask | None) -> Ranked:
    """The earliest candidate wins a tie. With `same`, a duplicate of the target is a hit too."""
    target_distance = _target_distance(distances, target)
    earlier = np.arange(distances.shape[1]) < target[:, None]
    ahead = (distances < target_distance) | ((distances == target_distance) & earlier)
    return _count_duplicates_as_hits(1 + ahead.sum(1), distances, same)


def described(distances: Floats, target: Columns, same: Mask | None) -> Ranked:
    """Duplicates of the target are left out, and ties count as if broken at random."""
    target_distance = _target_distance(distances, target)
    distractors = np.arange(distances.shape[1]) != target[:, None]
    if same is not None:
        distractors &= ~same
    closer = ((distances < target_distance) & distractors).sum(1)
    tied_count = 1 + ((distances == target_distance) & distractors).sum(1)
    # The rank is uniform on closer + 1 to closer + places.
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, distances.shape[1] + 1))])
    return Ranked(
        (closer == 0) / tied_count, (harmonic[closer + tied_count] - harmonic[closer]) / tied_count
    )


def _target_distance(distances: Floats, target: Columns) -> Floats:
    return np.take_along_axis(distances, target[:, None], 1)


def _count_duplicates_as_hits(rank: Columns, distances: Floats, same: Mask | None) -> Ranked:
    hit = rank == 1
    if same is not None:
        hit |= same[np.arange(len(same)), distances.argmin(1)]
    return Ranked(hit.astype(np.float64), 1 / rank)
