"""The facts that show whether a collection went well."""

from typing import Any

import numpy as np

from contrastlab.episodes.episodes import Episodes
from contrastlab.files import Format

SUMMARY = Format("contrastlab.summary", 1)


def summarise(episodes: Episodes) -> dict[str, Any]:
    """Attempts kept, distinct starts and warm-up lengths of collected Atari episodes."""
    discarded = {
        name.removeprefix("discarded_"): int(counts.sum())
        for name, counts in episodes.details.items()
        if name.startswith("discarded_")
    }
    attempts = len(episodes) + sum(discarded.values())
    states = episodes.observation_states()
    warmup = episodes.details["warmup"]
    return {
        "episodes": len(episodes),
        "attempts": attempts,
        "share_kept": round(len(episodes) / attempts, 4),
        "discarded": discarded,
        "distinct_starts": None if states is None else len(np.unique(states[:, 0], axis=0)),
        "warmup": {
            "min": int(warmup.min()),
            "median": float(np.median(warmup)),
            "mean": round(float(warmup.mean()), 2),
            "max": int(warmup.max()),
        },
        "about": episodes.about,
    }
