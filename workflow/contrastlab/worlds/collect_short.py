"""Collects the short Atari sets (Biza et al., appendix C.2), which all begin at the same time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from contrastlab.episodes.episodes import Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.settings.jobs import ShortAtariJob
from contrastlab.worlds.atari import Atari
from contrastlab.worlds.attempt import Episode, Script, join, play
from contrastlab.worlds.streams import episode_rng

NO_OP = 0
EPISODES_AT_ONCE = 100


def collect_short(job: ShortAtariJob, start: int = 0) -> Iterator[Episodes]:
    """The split from episode `start`, in parts."""
    atari, about = Atari(job.game, job.rules.frame_skip), job.model_dump(mode="json")
    progress = Progress("episode", job.episodes - start)
    for first in range(start, job.episodes, EPISODES_AT_ONCE):
        episodes = []
        for number in range(first, min(first + EPISODES_AT_ONCE, job.episodes)):
            rng = episode_rng(job.seed, f"{job.game}/short", job.split, number)
            episodes.append(_play(atari, job, draw_short_script(job, atari.action_count, rng)))
            progress.update(number + 1 - start)
        yield replace(join(episodes, atari.action_count), newest_first=True, about=about)


def draw_short_script(job: ShortAtariJob, action_count: int, rng: np.random.Generator) -> Script:
    warmup = rng.integers(action_count, size=job.rules.warmup[0] - 1).tolist()
    return Script([*warmup, NO_OP], rng.integers(action_count, size=job.steps).tolist())


def _play(atari: Atari, job: ShortAtariJob, script: Script) -> Episode:
    try:
        next(play(atari, job.rules, script, avoid=frozenset()))  # with no agent, it never yields
    except StopIteration as end:
        if isinstance(end.value, Episode):
            return end.value
    raise ContrastlabError(f"the game ended early: shorten short_atari.warmup.{job.game}")
