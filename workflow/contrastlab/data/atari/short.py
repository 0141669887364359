"""Collects the short Atari sets (Biza et al., appendix C.2), which all begin at the same time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from contrastlab.data.atari.attempts import ActionPlan, Episode, join, play
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.episodes import Episodes, episode_rng
from contrastlab.data.writer import collecting
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import ShortAtariSpec
from contrastlab.progress import Progress

NO_OP = 0
SHORT_EPISODES_AT_ONCE = 100


def collect_short(spec: ShortAtariSpec, start: int = 0) -> Iterator[Episodes]:
    """Yields the split in parts, from episode `start`."""
    atari, about = Atari(spec.game, spec.rules.frame_skip), spec.model_dump(mode="json")
    progress = Progress("episode", spec.episodes - start)
    for first in range(start, spec.episodes, SHORT_EPISODES_AT_ONCE):
        episodes = []
        for number in range(first, min(first + SHORT_EPISODES_AT_ONCE, spec.episodes)):
            rng = episode_rng(spec.seed, f"{spec.game}/short", spec.split, number)
            episodes.append(_play(atari, spec, draw_short_actions(spec, atari.action_count, rng)))
            progress.update(number + 1 - start)
        yield replace(join(episodes, atari.action_count), newest_first=True, about=about)


def draw_short_actions(
    spec: ShortAtariSpec, action_count: int, rng: np.random.Generator
) -> ActionPlan:
    warmup = rng.integers(action_count, size=spec.rules.warmup[0] - 1).tolist()
    return ActionPlan([*warmup, NO_OP], rng.integers(action_count, size=spec.steps).tolist())


def _play(atari: Atari, spec: ShortAtariSpec, plan: ActionPlan) -> Episode:
    try:
        next(play(atari, spec.rules, plan, avoid=frozenset()))  # with no agent, it never yields
    except StopIteration as end:
        if isinstance(end.value, Episode):
            return end.value
    raise ContrastlabError(f"the game ended early: shorten short_atari.warmup.{spec.game}")


def write_short_split(spec: ShortAtariSpec, out: Path) -> None:
    """Job: collects one split of a short Atari set, continuing from any checkpoint."""
    with collecting(out) as file:
        file.extend(collect_short(spec, start=len(file.so_far())))
