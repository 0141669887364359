"""Collects whole lives of random play, at full size, as the benchmark of Anand et al. does."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from contrastlab.episodes.episodes import NO_ACTION, Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.settings.bvsdim.jobs import CollectionJob
from contrastlab.worlds.lives import Lives
from contrastlab.worlds.streams import episode_rng

Moment = tuple[int, NDArray[np.uint8], NDArray[np.uint8]]
"""An action, and the frame and RAM that it led to."""


def collect_long(job: CollectionJob) -> Iterator[Episodes]:
    """One episode at a time. An emulator's last one is cut off where its steps run out."""
    each = job.steps // job.emulators
    progress = Progress("step", each * job.emulators)
    seen: set[bytes] = set()
    for emulator in range(job.emulators):
        rng = episode_rng(job.seed, f"{job.game}/skip{job.frame_skip}", job.purpose, emulator)
        game = Lives(job.game, job.frame_skip, rng)
        moments: list[Moment] = []
        for step in range(1, each + 1):
            action = int(rng.integers(1, game.action_count))  # any but the no-op
            frame = game.step(action)
            if frame is not None:
                moments.append((action, frame, game.ram()))
                if len(seen) < 2:
                    seen.add(game.ram().tobytes())
            if moments and (frame is None or step == each):
                yield _episode(moments, game.action_count, job)
                moments = []
            progress.update(emulator * each + step)
    if len(seen) < 2:
        raise ContrastlabError(
            f"the RAM of {job.game} never changed, so its labels would be constant. One release of "
            "ale-py does this under NumPy 2: install the versions in envs/requirements.txt"
        )


def _episode(moments: list[Moment], action_count: int, job: CollectionJob) -> Episodes:
    actions, frames, states = zip(*moments, strict=True)
    return Episodes(
        frames=np.stack(frames)[:, None],
        actions=np.array([*actions[1:], NO_ACTION], np.int8),
        states=np.stack(states),
        lengths=np.array([len(frames)]),
        action_count=action_count,
        about=job.model_dump(mode="json"),
    )
