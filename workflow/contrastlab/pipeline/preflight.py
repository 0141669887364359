"""Tries a user's methods for a few steps when a build starts, so that a mistake shows at once.

Otherwise it would show only after the data was collected, which can take hours.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

import torch

from contrastlab.data.atari.full import collect_full
from contrastlab.data.collect import collect_episodes
from contrastlab.data.episodes import Episodes, concatenate
from contrastlab.evaluation.probes import features_of, untrained_encoder
from contrastlab.interface.encoders import Frames
from contrastlab.interface.trainings import Data, fit_model
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs.graph import result_name_in
from contrastlab.jobs.specs import FramesSpec, FullAtariSpec, ProbeSpec, SplitSpec
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.snakemake_hooks import exit_on_user_error
from contrastlab.training.device import CPU
from contrastlab.training.loop import each_step

STEPS, FEWEST_EPISODES, FRAMES = 3, 32, 1000
FROZEN_FRAMES = 32  # as such an encoder may be large


class _Enough(Exception):
    pass


def try_jobs(build: Build, outputs: list[str]) -> None:
    """Runs the start of each job, on a sample of its data that fills one batch."""
    torch.set_num_threads(1)
    for job in (build.graph[output] for output in outputs):
        spec, source = job.spec, build.graph.specs[result_name_in(*job.needs("episodes"))]
        episodes = _sample(source, spec.training.batch_size)
        frames, rows = torch.from_numpy(episodes.frames), range(len(episodes.frames))
        if isinstance(spec, ProbeSpec):
            features_of(untrained_encoder(spec, CPU), frames[:FROZEN_FRAMES])
            continue
        data: Data = Frames(frames, [rows], [rows], CPU)
        data = Transitions(spec, episodes, CPU) if spec.method.predicts else data
        with suppress(_Enough), _stopping_early():
            fit_model(spec, data, 0)


def _sample(source: SplitSpec | FramesSpec, batch_size: int) -> Episodes:
    if isinstance(source, FramesSpec):
        small = {"steps": min(source.steps, FRAMES), "emulators": 1}
    else:
        small = {"episodes": min(source.episodes, max(FEWEST_EPISODES, batch_size // 8))}
    if isinstance(spec := source.model_copy(update=small), FullAtariSpec):
        at_random = spec.model_copy(update={"policy": "random", "epsilon": 1.0})
        return collect_full(at_random, range(spec.episodes), None)
    parts, frames = [], 0
    for part in collect_episodes(spec):  # a user's file of frames comes whole, in parts
        parts.append(part)
        if (frames := frames + len(part.frames)) >= FRAMES and isinstance(spec, FramesSpec):
            break
    return concatenate(parts)


@contextmanager
def _stopping_early() -> Iterator[None]:
    steps = count(1)

    @contextmanager
    def step() -> Iterator[None]:
        yield
        if next(steps) == STEPS:
            raise _Enough

    with each_step(step):
        yield


if __name__ == "__main__":
    overrides, outputs = json.load(sys.stdin)
    with exit_on_user_error():  # on the CPU, as a cluster's login node has no GPU
        try_jobs(Build(overrides), outputs)
