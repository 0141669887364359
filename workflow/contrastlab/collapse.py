"""Tells a collapsed encoder: one that gives different states the same code."""

import numpy as np
from numpy.typing import NDArray

from contrastlab.progress import log

NEAR = 1e-3  # the loss's margin asks for about 1
COLLAPSED_FROM = 50.0


def tied_pairs(codes: NDArray[np.floating]) -> float:
    """The percentage of random pairs of (states, size) codes that lie within NEAR of each other."""
    shuffled = codes[np.random.default_rng(0).permutation(len(codes))]
    distances = np.linalg.norm(shuffled - np.roll(shuffled, 1, axis=0), axis=1)
    tied = 100 * float((distances < NEAR).mean())
    if tied >= COLLAPSED_FROM:
        log.warning("the encoder has collapsed: %.0f%% of pairs of states share a code", tied)
    return tied
