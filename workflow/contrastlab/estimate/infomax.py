"""Trials of the second paper's jobs. They count every epoch, frame and variable, so are on the
safe side: a real job may stop early, and leaves out short episodes and steady variables."""

from collections.abc import Sequence

import torch
from torch import Tensor

from contrastlab.config.bvsdim import Schedule
from contrastlab.config.games import Variable, labelled_games, whole_ram
from contrastlab.config.schema import Settings
from contrastlab.data.reader import read_episodes
from contrastlab.estimate.samples import Sample
from contrastlab.estimate.timing import Cost, seconds_of, training_cost
from contrastlab.infomax.classifier import ProbeTask
from contrastlab.infomax.pretraining import anchor_pool, pretrain
from contrastlab.infomax.probe import probe
from contrastlab.infomax.supervised import supervise
from contrastlab.methods.infomax.encoder import FEATURES, Encoder
from contrastlab.settings.bvsdim.jobs import EncoderSpec, FramesSpec, SupervisedSpec
from contrastlab.settings.bvsdim.plan import PERCENTS
from contrastlab.training.batches import FramePool
from contrastlab.training.device import choose_device

FORWARD_SHARE = 1 / 3  # of a step, which is what a batch of validation costs


def pretraining(job: EncoderSpec, settings: Settings, source: FramesSpec, sample: Sample) -> Cost:
    device, frames = choose_device(settings.device, settings.threads), _frames(sample)
    pool = anchor_pool(job.recipe, [range(len(frames))])
    return training_cost(
        lambda: pretrain(job, frames, pool, pool._replace(size=1), 0, device),
        _steps(job.training, source),
        device,
        _more_bytes(frames, source),
    )


def supervision(
    job: SupervisedSpec, settings: Settings, source: FramesSpec, sample: Sample
) -> Cost:
    device, frames = choose_device(settings.device, settings.threads), _frames(sample)
    task, steps = _task(source, len(frames), slice(1)), _steps(job.training, source)
    cost = training_cost(
        lambda: supervise(task, frames, job, 0, device), steps, device, _more_bytes(frames, source)
    )
    return cost._replace(disk_mb=0)  # its weights are not kept


def probing(schedule: Schedule, settings: Settings, source: FramesSpec, sample: Sample) -> Cost:
    device, frames = choose_device(settings.device, settings.threads), _frames(sample)
    encoder = Encoder(settings.bvsdim.network.channels).to(device)
    features, task = encoder.encode(frames), _task(source, len(frames), slice(None))
    encoding = seconds_of(lambda: encoder.encode(frames).cpu()) * source.steps / len(frames)
    steps, more = _steps(schedule, source), 2 * source.steps * FEATURES * features.element_size()
    cost = training_cost(lambda: probe(task, features, schedule, 0), steps, device, more)
    return cost._replace(seconds=cost.seconds + encoding, disk_mb=0)


def _frames(sample: Sample) -> Tensor:
    return torch.from_numpy(read_episodes(sample.path).frames)


def _more_bytes(frames: Tensor, source: FramesSpec) -> int:
    return frames[0].nbytes * max(source.steps - len(frames), 0)


def _task(source: FramesSpec, frames: int, which: slice) -> ProbeTask:
    return blank_task((labelled_games().get(source.game) or whole_ram())[which], frames)


def blank_task(variables: Sequence[Variable], frames: int) -> ProbeTask:
    """Blank labels take as long as any."""
    pools = {"train": FramePool.uniform(range(frames)), "validation": FramePool.uniform([0])}
    return ProbeTask(variables, torch.zeros(frames, len(variables), dtype=torch.long), pools)


def _steps(schedule: Schedule, source: FramesSpec) -> float:
    percents = PERCENTS[source.purpose]
    share = (percents["train"] + FORWARD_SHARE * percents["validation"]) / 100
    return schedule.epochs * source.steps * share / schedule.batch_size
