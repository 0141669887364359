"""A little of each data set, and the cost of making the whole."""

from pathlib import Path
from typing import NamedTuple

import torch

from contrastlab.bench.data import STEPS
from contrastlab.data.atari.a3c import Player, a3c_loss
from contrastlab.data.atari.agent import Agent
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.atari.full import collect
from contrastlab.data.collect import collect_episodes
from contrastlab.data.reader import read_without_frames
from contrastlab.data.writer import write_episodes
from contrastlab.estimate.timing import Cost, seconds_of, training_cost
from contrastlab.isolated import peak_memory_mb
from contrastlab.settings.bvsdim.jobs import FramesSpec, ImportedFramesSpec
from contrastlab.settings.fingerprint import named
from contrastlab.settings.jobs import AgentSpec, FullAtariSpec, GridSpec, ImportSpec, SplitSpec
from contrastlab.training.device import CPU

Source = SplitSpec | FramesSpec

MIN_EPISODES = 32
FRAMES = 1000  # of a game at full size


class Sample(NamedTuple):
    path: Path
    steps: int
    seconds: float
    memory_mb: int

    def share(self, source: Source) -> float:
        return self.steps / steps_of(source)


def steps_of(source: Source) -> int:
    return source.steps * (source.episodes if isinstance(source, SplitSpec) else 1)


def name_of(source: Source) -> str:
    """Sources of one name differ only in size and seed, and share a sample."""
    if isinstance(source, ImportSpec | ImportedFramesSpec):
        return named("imported", source.step, source)
    if isinstance(source, SplitSpec):
        return source.dataset
    return f"{source.game}_skip{source.frame_skip}"


def take_sample(source: Source, batch_size: int, folder: Path) -> Sample:
    """Several batches' worth, or a batch would repeat more patches than the real ones do."""
    if isinstance(source, SplitSpec):
        small = {"episodes": min(source.episodes, max(MIN_EPISODES, batch_size // 2))}
        small |= {"steps": STEPS} if isinstance(source, GridSpec) else {}
    else:
        small = {"steps": min(source.steps, FRAMES), "emulators": 1}
    job, path = source.model_copy(update=small), folder / f"{name_of(source)}.h5"
    torch.set_num_threads(1)

    def store() -> None:
        if isinstance(job, FullAtariSpec) and job.policy != "random":
            untrained = Agent(Atari(job.game, job.rules.frame_skip).action_count)
            write_episodes(path, [collect(job, range(job.episodes), untrained.greedy)])
        else:
            write_episodes(path, collect_episodes(job))

    seconds, outline = seconds_of(store), read_without_frames(path)
    return Sample(path, steps_of(job) or len(outline.frames), seconds, peak_memory_mb())


def sized(source: Source, sample: Sample) -> Source:
    """The size of the user's file is known only now. Its sample is all of it."""
    if isinstance(source, ImportSpec):
        return source.model_copy(update={"episodes": max(sample.steps // source.steps, 1)})
    return source.model_copy(update={"steps": source.steps or sample.steps})


def collecting(source: Source, sample: Sample) -> Cost:
    share = sample.share(source)
    return Cost(sample.seconds / share, sample.memory_mb, sample.path.stat().st_size / 1e6 / share)


def agent_training(job: AgentSpec) -> Cost:
    """One worker's updates, of which `a3c.workers` run side by side."""
    torch.set_num_threads(1)
    settings = job.a3c
    worlds = [Atari(job.game, job.frame_skip) for _ in range(settings.emulators)]
    agent, player = Agent(worlds[0].action_count), Player(list(worlds), torch.Generator())

    def train() -> None:
        optimizer = torch.optim.Adam(agent.parameters(), settings.learning_rate, fused=True)
        while True:
            optimizer.zero_grad()
            a3c_loss(player.play(agent, settings.rollout)[0], settings).backward()
            optimizer.step()

    updates = settings.steps / (settings.rollout * settings.emulators * settings.workers)
    one = training_cost(train, updates, CPU)
    return one._replace(memory_mb=one.memory_mb * settings.workers, cores=settings.workers)
