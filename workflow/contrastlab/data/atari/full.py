"""Collects the full Atari sets (Biza et al., appendix C.3): a warm-up, then random steps."""

import hashlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from contrastlab.config.custom import changed_during_build
from contrastlab.data.atari.attempts import REASONS, Episode, Screen, draw_actions, join, play
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.episodes import Episodes, episode_rng
from contrastlab.data.reader import read_episodes, read_starts
from contrastlab.data.writer import collecting, write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.names import require_planned_code
from contrastlab.jobs.specs import FullAtariSpec
from contrastlab.progress import Progress

Greedy = Callable[[Sequence[Screen]], list[int]]
"""An agent: its chosen action for each of a batch of screens."""
EmulatorLoop = Generator[Screen, int, None]
"""An emulator at work: it yields a screen when it needs the agent, and is sent the action."""

EMULATORS = 8  # side by side, so that an agent acts for them in one batch
EPISODES_AT_ONCE = 32  # a few seconds' worth, as a job can only stop between parts
MIN_ATTEMPTS = 300  # before a collection is judged
LOWEST_SHARE_KEPT = 0.02


def collect_full(
    spec: FullAtariSpec,
    numbers: range,
    agent: Greedy | None = None,
    avoid: Set[bytes] = frozenset(),
) -> Episodes:
    """Returns the episodes `numbers` of a split, none of which starts in a state of `avoid`.

    Each episode has its own random generator, so sharding does not change it.
    """
    return next(collect_parts(spec, numbers, agent, avoid, size=len(numbers)))


def collect_parts(
    spec: FullAtariSpec,
    numbers: range,
    agent: Greedy | None,
    avoid: Set[bytes],
    size: int = EPISODES_AT_ONCE,
) -> Iterator[Episodes]:
    if agent is None and spec.epsilon < 1:
        raise ContrastlabError(f"a warm-up with epsilon {spec.epsilon} needs an agent")
    collection = _Collection(spec, avoid, len(numbers))
    loops = 1 if agent is None else min(EMULATORS, len(numbers))
    emulators = [Atari(spec.game, spec.rules.frame_skip) for _ in range(loops)]

    def loop(atari: Atari, waiting: Iterator[int]) -> EmulatorLoop:
        for number in waiting:  # shared, so a free emulator takes the next episode
            yield from collection.fill(atari, number)

    for first in range(0, len(numbers), size):
        waiting = iter(part := numbers[first : first + size])
        _play_side_by_side([loop(atari, waiting) for atari in emulators], agent)
        yield collection.episodes(part, emulators[0].action_count)


def _play_side_by_side(loops: list[EmulatorLoop], agent: Greedy | None) -> None:
    """Runs each emulator until it needs an action, and then calls the agent once for all."""
    asking = {}
    for loop in loops:
        with suppress(StopIteration):  # a loop that needs no action runs to its end here
            asking[loop] = next(loop)
    while asking and agent:
        for loop, action in zip(list(asking), agent(list(asking.values())), strict=True):
            try:
                asking[loop] = loop.send(action)
            except StopIteration:
                del asking[loop]


@dataclass
class _Collection:
    spec: FullAtariSpec
    avoid: Set[bytes]
    wanted: int

    def __post_init__(self) -> None:
        self.kept: dict[int, Episode] = {}
        self.discarded: dict[int, Counter[str]] = {}
        self.attempts = 0
        self.progress = Progress("episode", self.wanted)

    def fill(self, atari: Atari, number: int) -> EmulatorLoop:
        """Makes attempts at episode `number` until one is kept."""
        rng = episode_rng(self.spec.seed, self.spec.game, self.spec.split, number)
        self.discarded[number] = Counter()
        while number not in self.kept:
            plan = draw_actions(self.spec, atari.action_count, rng)
            result = yield from play(atari, self.spec.rules, plan, self.avoid)
            self.attempts += 1
            if isinstance(result, str):
                self.discarded[number][result] += 1
                self._stop_if_hopeless()
            else:
                self.kept[number] = result
            share = len(self.kept) / self.attempts
            self.progress.update(len(self.kept), f"{share:.0%} of attempts kept")

    def _stop_if_hopeless(self) -> None:
        if self.attempts < MIN_ATTEMPTS or len(self.kept) >= LOWEST_SHARE_KEPT * self.attempts:
            return
        counts = sum(self.discarded.values(), Counter[str]()).most_common()
        reasons = "; ".join(f"{count} because {REASONS[reason]}" for reason, count in counts)
        fix = f"Shorten full_atari.games.{self.spec.game}.warmup, or use a better agent."
        if counts[0][0] == "overlap":
            fix = "The starts hardly vary: raise full_atari.epsilon, or use a better agent."
        raise ContrastlabError(
            f"stopped collecting {self.spec.dataset} ({self.spec.split}), which kept "
            f"{len(self.kept)} of {self.attempts} attempts. Discarded: {reasons}. {fix}"
        )

    def episodes(self, numbers: range, action_count: int) -> Episodes:
        kept = [self.kept[number] for number in numbers]
        details = {"warmup": np.array([episode.warmup for episode in kept])}
        for reason in REASONS:
            details[f"discarded_{reason}"] = np.array([self.discarded[n][reason] for n in numbers])
        about = self.spec.model_dump(mode="json")
        return replace(join(kept, action_count), details=details, about=about)


def write_shard(
    spec: FullAtariSpec, shard: int, earlier: list[Path], out: Path, agent: Path | None = None
) -> None:
    """Job: collects one shard of a split, avoiding the starts of the `earlier` splits."""
    avoid = {start for path in earlier for start in read_starts(path)}
    policy = load_policy(agent, spec) if agent else None
    with collecting(out) as file:
        file.extend(collect_parts(spec, spec.shards[shard][len(file.so_far()) :], policy, avoid))


def merge_shards(shards: list[Path], out: Path) -> None:
    """Job: joins the shards of a split, in order."""
    write_episodes(out, map(read_episodes, shards))


def load_policy(path: Path, spec: FullAtariSpec) -> Greedy:
    if spec.policy == "checkpoint" and hashlib.sha256(path.read_bytes()).hexdigest() != spec.agent:
        raise ContrastlabError(changed_during_build(str(path)))
    # Imported here so that a random warm-up does not wait for torch.
    from contrastlab.data.atari.agent import load_agent

    require_planned_code("collect")  # again, since more code has been imported
    return load_agent(path, Atari(spec.game, spec.rules.frame_skip).action_count).greedy
