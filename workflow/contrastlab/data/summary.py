"""The facts that show whether a collection went well."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.data.episodes import Episodes
from contrastlab.storage.files import Format

SUMMARY = Format("contrastlab.summary", 1)


def summarise(episodes: Episodes) -> dict[str, Any]:
    """Attempts kept, distinct starts and, where they vary, warm-up lengths."""
    discarded = {
        name.removeprefix("discarded_"): int(counts.sum())
        for name, counts in episodes.details.items()
        if name.startswith("discarded_")
    }
    attempts = len(episodes) + sum(discarded.values())
    states = episodes.first_states()
    warmup = episodes.details.get("warmup")
    return {
        "episodes": len(episodes),
        "attempts": attempts,
        "share_kept": round(len(episodes) / attempts, 4),
        "discarded": discarded,
        "distinct_starts": None if states is None else len(np.unique(states, axis=0)),
        "warmup": None if warmup is None else _spread(warmup),
        "about": episodes.about,
    }


def _spread(values: NDArray[np.integer]) -> dict[str, float]:
    return {
        "min": int(values.min()),
        "median": float(np.median(values)),
        "mean": round(float(values.mean()), 2),
        "max": int(values.max()),
    }
