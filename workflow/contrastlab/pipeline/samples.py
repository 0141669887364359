"""Small samples of each data set, on which `contrastlab estimate` times the jobs."""

from pathlib import Path
from typing import NamedTuple

import torch

from contrastlab.config.machine import peak_memory_mb
from contrastlab.data.atari.agent import Agent
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.atari.full import collect_full
from contrastlab.data.collect import collect_episodes
from contrastlab.data.reader import read_without_frames
from contrastlab.data.writer import write_episodes
from contrastlab.jobs.names import result_name
from contrastlab.jobs.specs import (
    FramesSpec,
    FullAtariSpec,
    GridSpec,
    ImportedFramesSpec,
    ImportSpec,
    SplitSpec,
)
from contrastlab.jobs.stored_specs import stored_form
from contrastlab.pipeline.timing import seconds_of

Source = SplitSpec | FramesSpec

MIN_SAMPLE_EPISODES = 32
SAMPLE_STEPS = 10
SAMPLE_FRAMES = 1000  # for the encoders' data sets, whose frames are 210x160


class DataSample(NamedTuple):
    path: Path
    steps: int
    seconds: float
    memory_mb: int

    def share(self, source: Source) -> float:
        return self.steps / steps_of(source)


def steps_of(source: Source) -> int:
    return source.steps * (source.episodes if isinstance(source, SplitSpec) else 1)


def sample_name(source: Source) -> str:
    """Returns the sample's key. Data sets that differ only in size and seed share a sample."""
    if isinstance(source, ImportSpec | ImportedFramesSpec):
        return result_name("imported", source.step, stored_form(source))
    name = source.dataset if isinstance(source, SplitSpec) else f"{source.game}_{source.frame_skip}"
    return f"{name}-{getattr(source, 'size', None)}"


def take_sample(source: Source, batch_size: int, folder: Path) -> DataSample:
    """Collects enough for several batches, so that patches repeat no more than in real ones."""
    if isinstance(source, SplitSpec):
        small = {"episodes": min(source.episodes, max(MIN_SAMPLE_EPISODES, batch_size // 2))}
        small |= {"steps": SAMPLE_STEPS} if isinstance(source, GridSpec) else {}
    else:
        small = {"steps": min(source.steps, SAMPLE_FRAMES), "emulators": 1}
    spec, path = source.model_copy(update=small), folder / f"{sample_name(source)}.h5"
    torch.set_num_threads(1)

    def store() -> None:
        if isinstance(spec, FullAtariSpec) and spec.policy != "random":
            untrained = Agent(Atari(spec.game, spec.rules.frame_skip).action_count)
            write_episodes(path, [collect_full(spec, range(spec.episodes), untrained.greedy)])
        else:
            write_episodes(path, collect_episodes(spec))

    seconds, metadata = seconds_of(store), read_without_frames(path)
    return DataSample(path, steps_of(spec) or len(metadata.frames), seconds, peak_memory_mb())


def with_true_size(source: Source, sample: DataSample) -> Source:
    """Fills in an imported data set's size from its sample, which is the whole file."""
    if isinstance(source, ImportSpec):
        return source.model_copy(update={"episodes": max(sample.steps // source.steps, 1)})
    return source.model_copy(update={"steps": source.steps or sample.steps})
