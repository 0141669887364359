"""Ranks predictions, under the authors' protocol and under the one that the paper describes.

Each function takes, for n queries with m candidates each: `distances` (n, m); `target` (n,), the
right candidate; and `same` (n, m), true where a candidate stands for the target's true state.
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
    """A tie is a hit, so a collapsed model is perfect. With `same`, duplicates are forgiven."""
    return _forgiving(1 + (distances < _own(distances, target)).sum(1), distances, same)


def authors_local(distances: Floats, target: Columns, same: Mask | None) -> Ranked:
    """The earliest candidate wins a tie. With `same`, duplicates are forgiven."""
    own = _own(distances, target)
    earlier = np.arange(distances.shape[1]) < target[:, None]
    ahead = (distances < own) | ((distances == own) & earlier)
    return _forgiving(1 + ahead.sum(1), distances, same)


def described(distances: Floats, target: Columns, same: Mask | None) -> Ranked:
    """Duplicates of the target are left out, and ties count as if broken at random."""
    own = _own(distances, target)
    rivals = np.arange(distances.shape[1]) != target[:, None]
    if same is not None:
        rivals &= ~same
    closer = ((distances < own) & rivals).sum(1)
    places = 1 + ((distances == own) & rivals).sum(1)
    # The rank is uniform on closer + 1 to closer + places.
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, distances.shape[1] + 1))])
    return Ranked((closer == 0) / places, (harmonic[closer + places] - harmonic[closer]) / places)


def _own(distances: Floats, target: Columns) -> Floats:
    return np.take_along_axis(distances, target[:, None], 1)


def _forgiving(rank: Columns, distances: Floats, same: Mask | None) -> Ranked:
    hit = rank == 1
    if same is not None:
        hit |= same[np.arange(len(same)), distances.argmin(1)]
    return Ranked(hit.astype(np.float64), 1 / rank)
