"""Scores each short Atari model in results/ on ten other sets of 100 episodes.

Table 1 has one such set, which all seeds share, so its spreads leave out the luck of that set.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import contrastlab as cl

SCORE = "protocol == 'authors' and scope == 'global' and metric == 'hits1'"


@cache
def pools_of(game):
    """Returns the test episodes, and then the validation episodes in pools of the same size."""
    test, others = (cl.collect(game, split, preset="paper") for split in ("test", "validation"))
    count = len(others) // len(test)
    arrays = (np.split(array, count) for array in (others.frames, others.actions, others.states))
    pools = zip(*arrays, strict=True)
    return [test, *(replace(test, frames=f, actions=a, states=s) for f, a, s in pools)]


def most_hits(pool):
    """Returns the most 1-step hits for a model whose predictions differ whenever its inputs do.

    Episodes that reach the same observation ask the same query, and one prediction is nearest.
    """
    observations = pool.frames[pool.observation_frames()[:, :2]]
    actions = pool.actions.reshape(len(pool), -1)[:, pool.stack - 1]
    ways_to = defaultdict(Counter)
    for (first, second), action in zip(observations, actions, strict=True):
        ways_to[second.tobytes()][first.tobytes(), action] += 1
    return sum(max(ways.values()) for ways in ways_to.values())


if __name__ == "__main__":
    scores = []
    for game in ("pong", "space_invaders"):
        print(f"{game}, most 1-step hits, test set first:", *map(most_hits, pools_of(game)))
        for path in sorted(Path("results/runs").glob(f"{game}-*/seed*/model.pt")):
            model, run = cl.load_run(path), path.parts[2]
            for number, pool in enumerate(pools_of(game)):
                found = cl.rank(model, pool).query(SCORE)
                scores.append(found.assign(run=run, pool=number))
    by_pool = pd.concat(scores).pivot_table("value", ["run", "steps"], "pool")
    others = by_pool.drop(columns=0).agg(["mean", "std", "min", "max"], axis=1)
    print(others.assign(test=by_pool[0]).round(1).to_string())
