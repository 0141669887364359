"""Collects the short Atari sets (Biza et al., appendix C.2), which all begin at the same time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from contrastlab.data.atari.attempts import ActionPlan, Episode, join, play
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.episodes import Episodes, episode_rng
from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.settings.jobs import ShortAtariSpec

NO_OP = 0
SHORT_EPISODES_AT_ONCE = 100


def collect_short(job: ShortAtariSpec, start: int = 0) -> Iterator[Episodes]:
    """The split from episode `start`, in parts."""
    atari, about = Atari(job.game, job.rules.frame_skip), job.model_dump(mode="json")
    progress = Progress("episode", job.episodes - start)
    for first in range(start, job.episodes, SHORT_EPISODES_AT_ONCE):
        episodes = []
        for number in range(first, min(first + SHORT_EPISODES_AT_ONCE, job.episodes)):
            rng = episode_rng(job.seed, f"{job.game}/short", job.split, number)
            episodes.append(_play(atari, job, draw_short_actions(job, atari.action_count, rng)))
            progress.update(number + 1 - start)
        yield replace(join(episodes, atari.action_count), newest_first=True, about=about)


def draw_short_actions(
    job: ShortAtariSpec, action_count: int, rng: np.random.Generator
) -> ActionPlan:
    warmup = rng.integers(action_count, size=job.rules.warmup[0] - 1).tolist()
    return ActionPlan([*warmup, NO_OP], rng.integers(action_count, size=job.steps).tolist())


def _play(atari: Atari, job: ShortAtariSpec, plan: ActionPlan) -> Episode:
    try:
        next(play(atari, job.rules, plan, avoid=frozenset()))  # with no agent, it never yields
    except StopIteration as end:
        if isinstance(end.value, Episode):
            return end.value
    raise ContrastlabError(f"the game ended early: shorten short_atari.warmup.{job.game}")
