"""Two ranking protocols: as in Biza et al.'s program ("authors") and in their paper ("described").

Each function takes, for n queries with m candidates each: `distances` (n, m); `target` (n,), the
right candidate; `same` (n, m), true where a candidate has the target's true state; and `alike`
(n, m), true where it has the target's observation, so that no model could tell the two apart.

Any other candidate wins a tie with the target, or a model that ignores its input would be perfect.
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


def authors_global(distances: Floats, target: Columns, same: Mask, alike: Mask) -> Ranked:
    """The target wins a tie with a duplicate. A duplicate in `same` is a hit if it is nearest."""
    ahead, _ = _ahead_and_tied(distances, target, same | alike)
    return _with_duplicates_as_hits(1 + ahead.sum(1), distances, same, alike)


def authors_local(distances: Floats, target: Columns, same: Mask, alike: Mask) -> Ranked:
    """As `authors_global`, but the earliest of tied duplicates wins."""
    ahead, tied = _ahead_and_tied(distances, target, same | alike)
    earlier = np.arange(distances.shape[1]) < target[:, None]
    return _with_duplicates_as_hits(1 + (ahead | (tied & earlier)).sum(1), distances, same, alike)


def described(distances: Floats, target: Columns, same: Mask, alike: Mask) -> Ranked:
    """Duplicates in `same` are left out, and ties with the others count as broken at random."""
    ahead, tied = _ahead_and_tied(distances, target, same | alike)
    return _uniform((ahead & ~same).sum(1), 1 + (tied & ~same).sum(1))


def chance(protocol: str, target: Columns, same: Mask) -> Ranked:
    """Returns what candidates in a random order get on average."""
    count = same.shape[1]
    duplicates = (same & (np.arange(count) != target[:, None])).sum(1)
    if protocol == "described":
        return _uniform(0 * target, count - duplicates)
    return _uniform(0 * target, np.full(len(target), count))._replace(hit=(1 + duplicates) / count)


def _ahead_and_tied(distances: Floats, target: Columns, duplicate: Mask) -> tuple[Mask, Mask]:
    """Returns the candidates that beat the target, and the duplicates that tie with it."""
    own = np.take_along_axis(distances, target[:, None], 1)
    tied = (distances == own) & (np.arange(distances.shape[1]) != target[:, None])
    return (distances < own) | (tied & ~duplicate), tied & duplicate


def _uniform(ahead: Columns, places: Columns) -> Ranked:
    """Returns the means for a rank that is uniform on ahead + 1 to ahead + places."""
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, (ahead + places).max() + 1))])
    return Ranked((ahead == 0) / places, (harmonic[ahead + places] - harmonic[ahead]) / places)


def _with_duplicates_as_hits(rank: Columns, distances: Floats, same: Mask, alike: Mask) -> Ranked:
    nearest = distances == distances.min(1, keepdims=True)
    forgiven = same[np.arange(len(same)), distances.argmin(1)] & ~(nearest & ~same & ~alike).any(1)
    return Ranked(((rank == 1) | forgiven).astype(np.float64), 1 / rank)
