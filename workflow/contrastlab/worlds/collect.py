"""Collects the full Atari sets (Biza et al., appendix C.3): a warm-up, then random steps."""

import zlib
from collections import Counter
from collections.abc import Callable, Generator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contrastlab.episodes.episodes import NO_ACTION, Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.settings.jobs import DataJob
from contrastlab.worlds.atari import Atari

Screen = NDArray[np.uint8]
Greedy = Callable[[Sequence[Screen]], list[int]]
"""An agent: its chosen action for each of a batch of screens."""

STACK = 2
EMULATORS = 8  # side by side, so that an agent acts for them in one batch
FEWEST_ATTEMPTS = 300  # before a collection is judged
LOWEST_SHARE_KEPT = 0.02

REASONS = {
    "point_in_warmup": "a point was scored during the warm-up",
    "life_lost": "a life was lost",
    "game_over": "the game ended",
    "overlap": "the start is also in an earlier split",
}


class Episode(NamedTuple):
    frames: list[NDArray[np.uint8]]
    ram: list[NDArray[np.uint8]]
    actions: list[int]
    warmup: int


def collect(
    job: DataJob, numbers: range, agent: Greedy | None = None, avoid: Set[bytes] = frozenset()
) -> Episodes:
    """The episodes `numbers` of a split, none of which starts in a state of `avoid`.

    Each has a random stream of its own, so how a split is cut into jobs does not change it.
    """
    collection = _Collection(job, agent is not None, avoid, len(numbers))
    waiting = iter(numbers)
    lanes = 1 if agent is None else min(EMULATORS, len(numbers))
    emulators = [Atari(job.game, job.rules.frame_skip) for _ in range(lanes)]

    def lane(atari: Atari) -> Generator[Screen, int, None]:
        for number in waiting:
            yield from collection.fill(atari, number)

    # Each lane plays on until it needs the agent; then all get their answers at once.
    asking = {
        play: screen for play in map(lane, emulators) if (screen := next(play, None)) is not None
    }
    while asking and agent:
        for play, action in zip(list(asking), agent(list(asking.values())), strict=True):
            try:
                asking[play] = play.send(action)
            except StopIteration:
                del asking[play]
    return collection.episodes(numbers, emulators[0].action_count)


@dataclass
class _Collection:
    job: DataJob
    has_agent: bool
    avoid: Set[bytes]
    wanted: int

    def __post_init__(self) -> None:
        self.kept: dict[int, Episode] = {}
        self.discarded: dict[int, Counter[str]] = {}
        self.attempts = 0
        self.progress = Progress("episode", self.wanted)

    def fill(self, atari: Atari, number: int) -> Generator[Screen, int, None]:
        """Try until episode `number` is kept."""
        stream = zlib.crc32(f"{self.job.game}/{self.job.split}".encode())
        rng = np.random.default_rng([self.job.seed, stream, number])
        self.discarded[number] = Counter()
        while number not in self.kept:
            result = yield from self._attempt(atari, rng)
            self.attempts += 1
            if isinstance(result, str):
                self.discarded[number][result] += 1
                self._stop_if_hopeless()
            else:
                self.kept[number] = result
            share = len(self.kept) / self.attempts
            self.progress.update(len(self.kept), f"{share:.0%} of attempts kept")

    def _attempt(
        self, atari: Atari, rng: np.random.Generator
    ) -> Generator[Screen, int, Episode | str]:
        """An episode, or why it was discarded. Yields each screen on which the agent must act."""
        rules = self.job.rules
        atari.reset()
        lives = atari.lives()
        warmup = int(rng.integers(*rules.warmup))
        actions = rng.integers(atari.action_count, size=warmup + self.job.steps).tolist()
        explores = rng.random(warmup) < self.job.epsilon
        frames, ram = [], []

        for step, action in enumerate(actions):
            warming = step < warmup
            if warming and self.has_agent and not explores[step]:
                action = yield atari.screen()
            reward = atari.step(action)
            if rules.discard == "point_in_warmup" and warming and reward != 0:
                return "point_in_warmup"
            if rules.discard == "life_lost" and atari.lives() < lives:
                return "life_lost"
            if atari.over():
                return "game_over"
            if step == warmup - 1 and atari.ram().tobytes() in self.avoid:
                return "overlap"
            if step >= warmup - STACK:
                frames.append(atari.frame(rules.rows))
                ram.append(atari.ram())
        return Episode(frames, ram, actions[warmup:], warmup)

    def _stop_if_hopeless(self) -> None:
        if self.attempts < FEWEST_ATTEMPTS or len(self.kept) >= LOWEST_SHARE_KEPT * self.attempts:
            return
        counts = sum(self.discarded.values(), Counter[str]()).most_common()
        reasons = "; ".join(f"{count} because {REASONS[reason]}" for reason, count in counts)
        mend = f"Shorten full_atari.games.{self.job.game}.warmup, or use a better agent."
        if counts[0][0] == "overlap":
            mend = "The starts hardly vary: raise full_atari.epsilon, or use a better agent."
        raise ContrastlabError(
            f"stopped collecting {self.job.dataset} ({self.job.split}), which kept "
            f"{len(self.kept)} of {self.attempts} attempts. Discarded: {reasons}. {mend}"
        )

    def episodes(self, numbers: range, action_count: int) -> Episodes:
        kept = [self.kept[number] for number in numbers]
        details = {"warmup": np.array([episode.warmup for episode in kept])}
        for reason in REASONS:
            details[f"discarded_{reason}"] = np.array([self.discarded[n][reason] for n in numbers])
        lead_in = [NO_ACTION] * (STACK - 1)
        return Episodes(
            frames=np.concatenate([episode.frames for episode in kept]),
            actions=np.concatenate([[*lead_in, *e.actions, NO_ACTION] for e in kept]),
            states=np.concatenate([episode.ram for episode in kept]),
            lengths=np.array([len(episode.frames) for episode in kept]),
            action_count=action_count,
            stack=STACK,
            details=details,
            about=self.job.model_dump(mode="json"),
        )
