"""Collecting with a random policy and storing it, against the emulator alone."""

import tempfile
from pathlib import Path

import numpy as np
from torch import Tensor

from contrastlab.bench.data import collection_job
from contrastlab.bench.work import Side
from contrastlab.data.writer import write_episodes
from contrastlab.settings.bvsdim.jobs import FramesSpec
from contrastlab.settings.jobs import ShortAtariSpec

EPISODES = 250
STEPS = 8000


class Collecting:
    def __init__(self, side: Side) -> None:
        job, self.tuned = collection_job(side.settings, side.episodes.stem), side.tuned
        self.job: FramesSpec | ShortAtariSpec
        if isinstance(job, FramesSpec):
            self.job = job.model_copy(update={"steps": min(job.steps, STEPS)})
            self.skip, self.games, self.steps = job.frame_skip, 1, self.job.steps
        else:
            assert isinstance(job, ShortAtariSpec)
            self.job = job.model_copy(update={"episodes": min(job.episodes, EPISODES)})
            self.skip, self.games = job.rules.frame_skip, self.job.episodes
            self.steps = job.rules.warmup[0] + job.steps

    def run(self, seed: int) -> None:
        from contrastlab.data.atari.emulator import Atari
        from contrastlab.data.collect import collect_episodes  # see bench/data.py

        if self.tuned:
            with tempfile.TemporaryDirectory() as folder:
                write_episodes(Path(folder, "episodes.h5"), collect_episodes(self.job))
            return
        atari, rng = Atari(self.job.game, self.skip), np.random.default_rng(seed)
        for actions in rng.integers(atari.action_count, size=(self.games, self.steps)).tolist():
            atari.reset()
            for action in actions:
                atari.step(action)
                if atari.over():  # a game that is over draws no frames
                    atari.reset()

    def results(self) -> dict[str, Tensor]:
        return {}
