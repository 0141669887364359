"""Runs each kind of job briefly on a sample of its data, and extrapolates its cost.

`source` is the data set that the real job reads. An encoder's trial counts every epoch, frame and
variable, so it is an upper bound: the real job may stop early, and leaves some of them out.
"""

import math
import time
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from contrastlab.config.bvsdim import EarlyStoppingTraining
from contrastlab.config.games import Variable, ram_variables
from contrastlab.config.machine import peak_memory_mb
from contrastlab.config.schema import Settings
from contrastlab.config.sections import ExtractorName, Training
from contrastlab.data.atari.agent import Agent
from contrastlab.data.atari.emulator import Atari
from contrastlab.data.episodes import Episodes
from contrastlab.data.pixels import SCREEN
from contrastlab.data.reader import read_episodes
from contrastlab.evaluation.classifiers import ProbeTask
from contrastlab.evaluation.decoding import fit_decoder
from contrastlab.evaluation.encoding import encode_episodes
from contrastlab.evaluation.planning import score_planning
from contrastlab.evaluation.probes import features_of, fit_probes, untrained_encoder
from contrastlab.evaluation.ranking import EPISODES_AT_ONCE, score_model
from contrastlab.evaluation.supervised import fit_supervised
from contrastlab.fast.observations import PatchObservations
from contrastlab.fast.patch_index import index_patches, write_index
from contrastlab.interface.encoders import Frames
from contrastlab.interface.trainings import Data, build_method
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs.frames import SPLIT_PERCENTS
from contrastlab.jobs.specs import (
    AgentSpec,
    CodeProbeSpec,
    DecoderSpec,
    FramesSpec,
    PlanningSpec,
    ProbeSpec,
    RankingSpec,
    RunSpec,
    SplitSpec,
    SupervisedSpec,
)
from contrastlab.networks.architecture import GEOMETRIES
from contrastlab.networks.world_model import WorldModel
from contrastlab.pipeline.samples import DataSample, Source, steps_of
from contrastlab.pipeline.timing import Cost, seconds_of, training_cost, weights_mb
from contrastlab.training.a3c import RolloutCollector, a3c_loss
from contrastlab.training.batches import FrameSampler
from contrastlab.training.device import CPU, choose_device
from contrastlab.training.loop import fit

# The number of distinct patches grows as frames ** PATCH_GROWTH, as measured on full Space
# Invaders between 1,000 and 10,000 episodes.
PATCH_GROWTH = 0.87
FROZEN_FRAMES, VALIDATION_FRAMES = 32, 100
FORWARD_SHARE = 1 / 3  # the cost of a validation batch, relative to a training step


def try_collecting(source: Source, sample: DataSample) -> Cost:
    share = sample.share(source)
    return Cost(sample.seconds / share, sample.memory_mb, sample.path.stat().st_size / 1e6 / share)


def try_agent(spec: AgentSpec) -> Cost:
    """Times one A3C worker, and scales memory and cores by `a3c.workers`."""
    torch.set_num_threads(1)
    settings = spec.a3c
    worlds = [Atari(spec.game, spec.frame_skip) for _ in range(settings.emulators)]
    agent, player = Agent(worlds[0].action_count), RolloutCollector(list(worlds), torch.Generator())

    def train() -> None:
        optimizer = torch.optim.Adam(agent.parameters(), settings.learning_rate, fused=True)
        while True:
            optimizer.zero_grad()
            a3c_loss(player.play(agent, settings.rollout)[0], settings).backward()
            optimizer.step()

    updates = settings.steps / (settings.rollout * settings.emulators * settings.workers)
    one = training_cost(train, updates, CPU)
    return one._replace(memory_mb=one.memory_mb * settings.workers, cores=settings.workers)


def try_indexing(extractor: ExtractorName, source: SplitSpec, sample: DataSample) -> Cost:
    frames, scale = read_episodes(sample.path).frames, 1 / sample.share(source)
    path, geometry = sample.path.with_suffix(f".{extractor}"), GEOMETRIES[extractor]
    began = time.perf_counter()
    write_index(path, index := index_patches([frames], geometry))
    seconds = time.perf_counter() - began
    held = 2.5 * index.patches.nbytes  # patches are held both as lookup keys and in an array
    memory = peak_memory_mb() + held * (scale**PATCH_GROWTH - 1) / 1e6
    return Cost(seconds * scale, memory, path.stat().st_size * scale**PATCH_GROWTH / 1e6)


def try_training(spec: RunSpec, settings: Settings, source: Source, sample: DataSample) -> Cost:
    """Only a method's first stage is counted."""
    device, episodes, built = _device(settings), read_episodes(sample.path), []
    data: Data
    if isinstance(source, SplitSpec):
        data, steps = Transitions(spec, episodes, device), _world_model_steps(spec.training, source)
    else:
        every, steps = range(len(episodes.frames)), _encoder_steps(spec.training, source)
        data = Frames(
            torch.from_numpy(episodes.frames), [every], [every[:VALIDATION_FRAMES]], device
        )

    def build() -> Any:
        built.append(build_method(spec, data))
        return built[0]

    def planned() -> float:
        method = getattr(built[0], "method", built[0])
        return float(method.updates or steps / getattr(method, "frames_per_draw", 1))

    cost = training_cost(lambda: fit(build, 0, device), planned, device)
    scale, path = 1 / sample.share(source), getattr(data, "observations", None)
    more = episodes.frames.nbytes * (scale - 1)
    if isinstance(path, PatchObservations):
        more = path.nbytes * (scale**PATCH_GROWTH - 1) + more * ("plain" in vars(data))
    memory = cost.memory_mb + max(more, 0) / 1e6
    return cost._replace(memory_mb=memory, disk_mb=weights_mb(built[0].scored_model()))


def _untrained(run: RunSpec, episodes: Episodes) -> WorldModel:
    dense = run.arithmetic.model_copy(update={"compute": "dense"})
    data = Transitions(run.model_copy(update={"arithmetic": dense}), episodes, CPU)
    model: WorldModel = build_method(run, data).scored_model()
    return model


def try_decoder(
    spec: DecoderSpec,
    run: RunSpec,
    settings: Settings,
    source: SplitSpec,
    sample: DataSample,
) -> Cost:
    device, episodes = _device(settings), read_episodes(sample.path)
    model = _untrained(run, episodes).to(device)
    extra_bytes = episodes.frames.nbytes * max(1 / sample.share(source) - 1, 0)
    steps = _world_model_steps(spec.training, source)
    return training_cost(lambda: fit_decoder(spec, model, episodes, 0), steps, device, extra_bytes)


def try_ranking(spec: RankingSpec, run: RunSpec, source: SplitSpec, sample: DataSample) -> Cost:
    torch.set_num_threads(1)
    episodes = read_episodes(sample.path)
    model, pool = _untrained(run, episodes), min(spec.pool, len(episodes))
    first, again = (
        seconds_of(lambda: score_model(model, [episodes], spec.horizons, pool, False))
        for _ in range(2)
    )
    extra_bytes = (
        2 * episodes.frames[0].nbytes * source.steps * min(source.episodes, EPISODES_AT_ONCE)
    )
    return Cost(
        max(first - again, 0) + again / sample.share(source), peak_memory_mb() + extra_bytes / 1e6
    )


def try_planning(spec: PlanningSpec, run: RunSpec, source: SplitSpec, sample: DataSample) -> Cost:
    torch.set_num_threads(1)
    model = _untrained(run, read_episodes(sample.path))
    few = spec.model_copy(update={"horizons": (1,), "episodes": min(spec.episodes, 200)})
    first, again = (seconds_of(lambda: score_planning(model, few)) for _ in range(2))
    scale = sum(spec.horizons) * spec.episodes / few.episodes
    return Cost(max(first - again, 0) + again * scale, peak_memory_mb())


def try_code_probe(
    spec: CodeProbeSpec, run: RunSpec, source: SplitSpec, sample: DataSample
) -> Cost:
    """An upper bound: assumes that every variable is probed, with no early stopping."""
    torch.set_num_threads(1)
    episodes, schedule = read_episodes(sample.path), spec.settings.training
    model = _untrained(run, episodes)
    states = min(spec.settings.states, steps_of(source))
    codes = encode_episodes(model, episodes).flatten(0, 1).flatten(1)
    encoding = seconds_of(lambda: encode_episodes(model, episodes)) * states / len(codes)
    task, steps = _dummy_task(spec.variables, len(codes)), states / schedule.batch_size
    cost = training_cost(lambda: fit_probes(task, codes, schedule, 0), schedule.epochs * steps, CPU)
    return cost._replace(seconds=cost.seconds + encoding, disk_mb=0)


def try_supervised(
    spec: SupervisedSpec, settings: Settings, source: FramesSpec, sample: DataSample
) -> Cost:
    device, frames = _device(settings), _frames(sample)
    task = _dummy_task(ram_variables(source.game)[:1], len(frames))
    steps = _encoder_steps(spec.training, source)
    cost = training_cost(
        lambda: fit_supervised(spec, task, frames, 0, device),
        steps,
        device,
        _more_bytes(frames, source),
    )
    return cost._replace(disk_mb=0)  # its weights are not kept


def try_probe(spec: ProbeSpec, settings: Settings, source: FramesSpec, sample: DataSample) -> Cost:
    device, schedule = _device(settings), spec.training
    assert schedule is not None
    frames = _frames(sample)[: FROZEN_FRAMES if spec.frozen else None]  # which may be large
    sized = spec.model_copy(update={"channels": settings.bvsdim.network.channels})
    encoder = untrained_encoder(sized, device)
    if not spec.frozen:  # a trained encoder may take other frames than this one
        frames = frames[:, :1].new_zeros(len(frames), 1, *SCREEN) if source.size else frames
    features = features_of(encoder, frames).to(device)
    task = _dummy_task(ram_variables(source.game), len(frames))
    encoding = seconds_of(lambda: features_of(encoder, frames).cpu()) * source.steps / len(frames)
    steps = _encoder_steps(schedule, source)
    extra_bytes = 2 * source.steps * features[0].nbytes
    cost = training_cost(
        lambda: fit_probes(task, features, schedule, 0), steps, device, extra_bytes
    )
    return cost._replace(seconds=cost.seconds + encoding, disk_mb=0)


def _frames(sample: DataSample) -> Tensor:
    return torch.from_numpy(read_episodes(sample.path).frames)


def _more_bytes(frames: Tensor, source: FramesSpec) -> int:
    return frames[0].nbytes * max(source.steps - len(frames), 0)


def _dummy_task(variables: Sequence[Variable], frames: int) -> ProbeTask:
    """Returns a probe task with all-zero labels, which do not affect the timing."""
    pools = {"train": FrameSampler.uniform(range(frames)), "validation": FrameSampler.uniform([0])}
    return ProbeTask(variables, torch.zeros(frames, len(variables), dtype=torch.long), pools)


def _encoder_steps(schedule: Training | EarlyStoppingTraining, source: FramesSpec) -> float:
    percents = SPLIT_PERCENTS[source.purpose]
    share = (percents["train"] + FORWARD_SHARE * percents["validation"]) / 100
    return schedule.epochs * source.steps * share / schedule.batch_size


def _world_model_steps(training: Training | EarlyStoppingTraining, source: SplitSpec) -> float:
    return training.epochs * math.ceil(steps_of(source) / training.batch_size)


def _device(settings: Settings) -> torch.device:
    return choose_device(settings.device, settings.threads, settings.gpu_use)
