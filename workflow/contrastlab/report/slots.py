"""Finds which slot holds which object, from the true states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment


def match_slots(
    codes: NDArray[np.floating], states: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each object's slot, no two the same, and the share of its variance that the object explains.

    `codes` are (states, slots, size), and `states` (states, 2 * objects): rows and columns.
    """
    places = np.split(states, states.shape[1] // 2, axis=1)
    explained = np.array([_explained(codes.astype(np.float64), place) for place in places])
    objects, slots = linear_sum_assignment(explained, maximize=True)
    return slots, explained[objects, slots]


def _explained(codes: NDArray[np.float64], place: NDArray[Any]) -> NDArray[np.float64]:
    """For each slot, the variance of its mean code per cell, over its whole variance."""
    _, cell = np.unique(place, axis=0, return_inverse=True)
    means = np.stack([codes[cell == number].mean(0) for number in range(cell.max() + 1)])
    between, total = means[cell].var(0).sum(1), codes.var(0).sum(1)
    shares: NDArray[np.float64] = between / np.where(total > 0, total, np.inf)
    return shares
