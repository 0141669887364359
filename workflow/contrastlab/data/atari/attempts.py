"""One try at an Atari episode: a warm-up, then random steps that are stored."""

from collections.abc import Generator, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.sections import GameSettings
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.jobs.specs import FullAtariSpec

Screen = NDArray[np.uint8]

STACK = 2  # frames in an observation

REASONS = {
    "point_in_warmup": "a point was scored during the warm-up",
    "life_lost": "a life was lost",
    "game_over": "the game ended",
    "overlap": "the start is also in an earlier split",
}


class ActionPlan(NamedTuple):
    """All that is random in an attempt."""

    warmup: list[int | None]
    """None leaves the step to the agent."""
    stored: list[int]


class Episode(NamedTuple):
    frames: list[NDArray[np.uint8]]
    ram: list[NDArray[np.uint8]]
    actions: list[int]
    warmup: int


def draw_actions(spec: FullAtariSpec, action_count: int, rng: np.random.Generator) -> ActionPlan:
    length = int(rng.integers(*spec.rules.warmup))
    actions = rng.integers(action_count, size=length + spec.steps).tolist()
    explores = rng.random(length) < spec.epsilon
    return ActionPlan(
        [actions[t] if explores[t] else None for t in range(length)], actions[length:]
    )


def play(
    atari: Atari, rules: GameSettings, plan: ActionPlan, avoid: Set[bytes]
) -> Generator[Screen, int, Episode | str]:
    """Returns an episode, or the key in REASONS of why it was discarded.

    Yields each screen for which it needs the agent's action.
    """
    atari.reset()
    lives, warmup = atari.lives(), len(plan.warmup)
    frames, ram = [], []

    for step, action in enumerate([*plan.warmup, *plan.stored], start=1):
        reward = atari.step((yield atari.screen()) if action is None else action)
        if rules.discard == "point_in_warmup" and step <= warmup and reward != 0:
            return "point_in_warmup"
        if rules.discard == "life_lost" and atari.lives() < lives:
            return "life_lost"
        if atari.over():
            return "game_over"
        if step == warmup and atari.ram().tobytes() in avoid:
            return "overlap"
        if step > warmup - STACK:
            frames.append(atari.frame(rules.rows))
            ram.append(atari.ram())
    return Episode(frames, ram, plan.stored, warmup)


def join(episodes: list[Episode], action_count: int) -> Episodes:
    lead_in = [NO_ACTION] * (STACK - 1)
    return Episodes(
        frames=np.concatenate([episode.frames for episode in episodes]),
        actions=np.concatenate([[*lead_in, *episode.actions, NO_ACTION] for episode in episodes]),
        states=np.concatenate([episode.ram for episode in episodes]),
        lengths=np.array([len(episode.frames) for episode in episodes]),
        action_count=action_count,
        stack=STACK,
    )
