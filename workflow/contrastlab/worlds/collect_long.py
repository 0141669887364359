"""Collects whole lives of random play, at full size, as the benchmark of Anand et al. does."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from contrastlab.episodes.episodes import NO_ACTION, Episodes
from contrastlab.episodes.pixels import grey
from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.settings.bvsdim.jobs import CollectionJob
from contrastlab.worlds.lives import Lives
from contrastlab.worlds.streams import episode_rng

Moment = tuple[int, NDArray[np.uint8], NDArray[np.uint8]]
"""An action, and the frame and RAM that it led to."""


def collect_long(job: CollectionJob, stored: Sequence[int] = ()) -> Iterator[Episodes]:
    """One episode at a time, after those that are `stored`, of which it has the emulators."""
    first, each = max(stored, default=0), job.steps // job.emulators
    progress = Progress("step", each * (job.emulators - first))
    seen: set[bytes] = set()
    for emulator in range(first, job.emulators):
        steps = (emulator - first) * each
        for number, (step, moments, actions) in enumerate(_lives(job, emulator, each)):
            if len(seen) < 2:
                seen.update(ram.tobytes() for _, _, ram in moments)
            progress.update(steps + step)
            if number >= stored.count(emulator):
                yield _episode(moments, actions, job, emulator)
    if len(seen) < 2:
        raise ContrastlabError(
            f"the RAM of {job.game} never changed, so its labels would be constant. One release of "
            "ale-py does this under NumPy 2: install the versions in envs/requirements.txt"
        )


def _lives(
    job: CollectionJob, emulator: int, steps: int
) -> Iterator[tuple[int, list[Moment], int]]:
    """Each one's last step, its moments and the number of actions. The last life is cut off."""
    rng = episode_rng(job.seed, f"{job.game}/skip{job.frame_skip}", job.purpose, emulator)
    game, moments = Lives(job.game, job.frame_skip, rng), list[Moment]()
    for step in range(1, steps + 1):
        action = int(rng.integers(1, game.action_count))  # any but the no-op
        frame = game.step(action)
        if frame is not None:
            moments.append((action, frame, game.ram()))
        if moments and (frame is None or step == steps):
            yield step, moments, game.action_count
            moments = []


def _episode(
    moments: list[Moment], action_count: int, job: CollectionJob, emulator: int
) -> Episodes:
    actions, frames, states = zip(*moments, strict=True)
    return Episodes(
        frames=np.stack([grey(frame[None]) for frame in frames]),  # some games' screens are taller
        actions=np.array([*actions[1:], NO_ACTION], np.int8),
        states=np.stack(states),
        lengths=np.array([len(frames)]),
        action_count=action_count,
        details={"emulator": np.array([emulator])},
        about=job.model_dump(mode="json"),
    )
