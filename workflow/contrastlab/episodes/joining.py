"""Lays parts of a data set end to end, in memory."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from contrastlab.episodes.episodes import Episodes


def joined(parts: Iterable[Episodes]) -> Episodes:
    """The first part describes them all."""
    every = list(parts)
    first = every[0]
    arrays = {
        name: np.concatenate([getattr(part, name) for part in every])
        for name in ("frames", "actions", "states", "lengths")
        if getattr(first, name) is not None
    }
    details = {name: np.concatenate([p.details[name] for p in every]) for name in first.details}
    actions = max(part.action_count for part in every)
    return replace(first, **arrays, action_count=actions, details=details)  # type: ignore[arg-type]
