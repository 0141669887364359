"""Trials of the first paper's jobs. `source` is the data set that the real job reads."""

import math
import time

import torch

from contrastlab.config.schema import Settings
from contrastlab.config.sections import Training
from contrastlab.cswm.autoencoder import train_autoencoder
from contrastlab.cswm.contrastive import train_cswm
from contrastlab.cswm.decoding import train_decoder
from contrastlab.cswm.encoding import encode_episodes
from contrastlab.cswm.observations import prepare
from contrastlab.cswm.patches import PatchObservations
from contrastlab.data.reader import read_episodes
from contrastlab.estimate.infomax import blank_task
from contrastlab.estimate.samples import Sample, steps_of
from contrastlab.estimate.timing import Cost, seconds_of, training_cost, weights_mb
from contrastlab.evaluation.ranking import EPISODES_AT_ONCE, score_model
from contrastlab.fast.patch_index import GEOMETRIES, index_patches, write_index
from contrastlab.infomax.probe import probe
from contrastlab.isolated import peak_memory_mb
from contrastlab.methods.cswm.networks import Architecture, WorldModel
from contrastlab.settings.jobs import (
    CodeProbeSpec,
    DecoderSpec,
    ExtractorName,
    RankingSpec,
    SplitSpec,
    WorldModelSpec,
)
from contrastlab.training.device import CPU, choose_device

# Distinct patches grow more slowly than frames: as this power on full Space Invaders, from 1,000
# to 10,000 episodes.
GROWTH = 0.87


def indexing(extractor: ExtractorName, source: SplitSpec, sample: Sample) -> Cost:
    frames, times = read_episodes(sample.path).frames, 1 / sample.share(source)
    path, geometry = sample.path.with_suffix(f".{extractor}"), GEOMETRIES[extractor]
    began = time.perf_counter()
    write_index(path, index := index_patches([frames], geometry))
    seconds = time.perf_counter() - began
    held = 2.5 * index.patches.nbytes  # as keys, and as an array
    memory = peak_memory_mb() + held * (times**GROWTH - 1) / 1e6
    return Cost(seconds * times, memory, path.stat().st_size * times**GROWTH / 1e6)


def training(job: WorldModelSpec, settings: Settings, source: SplitSpec, sample: Sample) -> Cost:
    """The autoencoder's second stage, on codes alone, is left out."""
    device, episodes = choose_device(settings.device, settings.threads), read_episodes(sample.path)
    observations = prepare(episodes, job.arithmetic, device, job.extractor)
    times, more = 1 / sample.share(source), 0.0
    if isinstance(observations, PatchObservations):
        more += observations.nbytes * (times**GROWTH - 1)
    if not (isinstance(observations, PatchObservations) and job.contrast):
        more += episodes.frames.nbytes * (times - 1)
    trainer, steps = train_cswm if job.contrast else train_autoencoder, _steps(job.training, source)
    cost = training_cost(
        lambda: trainer(job, episodes, observations, 0, device), steps, device, max(more, 0)
    )
    return cost._replace(disk_mb=weights_mb(WorldModel(Architecture.of(job, episodes))))


def decoding(
    job: DecoderSpec, run: WorldModelSpec, settings: Settings, source: SplitSpec, sample: Sample
) -> Cost:
    device, episodes = choose_device(settings.device, settings.threads), read_episodes(sample.path)
    model = WorldModel(Architecture.of(run, episodes)).to(device)
    more = episodes.frames.nbytes * max(1 / sample.share(source) - 1, 0)
    steps = _steps(job.training, source)
    return training_cost(lambda: train_decoder(model, episodes, job, 0), steps, device, more)


def scoring(job: RankingSpec, run: WorldModelSpec, source: SplitSpec, sample: Sample) -> Cost:
    torch.set_num_threads(1)
    episodes = read_episodes(sample.path)
    model, pool = WorldModel(Architecture.of(run, episodes)), min(job.pool, len(episodes))
    first, again = (
        seconds_of(lambda: score_model(model, [episodes], job.horizons, pool, False))
        for _ in range(2)
    )
    more = 2 * episodes.frames[0].nbytes * source.steps * min(source.episodes, EPISODES_AT_ONCE)
    return Cost(max(first - again, 0) + again / sample.share(source), peak_memory_mb() + more / 1e6)


def probing(job: CodeProbeSpec, run: WorldModelSpec, source: SplitSpec, sample: Sample) -> Cost:
    """With every variable, and every epoch."""
    torch.set_num_threads(1)
    episodes, schedule = read_episodes(sample.path), job.settings.training
    model, states = (
        WorldModel(Architecture.of(run, episodes)),
        min(job.settings.states, steps_of(source)),
    )
    codes = encode_episodes(model, episodes).flatten(0, 1).flatten(1)
    encoding = seconds_of(lambda: encode_episodes(model, episodes)) * states / len(codes)
    task, steps = blank_task(job.variables, len(codes)), states / schedule.batch_size
    cost = training_cost(lambda: probe(task, codes, schedule, 0), schedule.epochs * steps, CPU)
    return cost._replace(seconds=cost.seconds + encoding, disk_mb=0)


def _steps(training: Training, source: SplitSpec) -> int:
    return training.epochs * math.ceil(steps_of(source) / training.batch_size)
