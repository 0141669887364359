"""The base class of self-supervised frame encoders, which are evaluated by linear probes."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from torch import Generator, Tensor

from contrastlab.config.methods import ENCODER_METHODS, Recipe
from contrastlab.data.reader import read_episodes
from contrastlab.data.splits import read_splits
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.base import Method, fit
from contrastlab.methods.custom_modules import ModuleClass
from contrastlab.methods.infomax.network import Encoder, save_encoder
from contrastlab.progress import log
from contrastlab.training.batches import FrameSampler
from contrastlab.training.device import place_data, take, to_device
from contrastlab.training.loop import History, LossTerms, Stage
from contrastlab.training.run_record import RunRecord
from contrastlab.training.state import Learner

ADAM_EPSILON = 1e-5


@dataclass(frozen=True)
class Frames:
    """Grey frames for pretraining, and the frame numbers of each split's episodes."""

    pixels: Tensor
    """uint8 (frames, 1, 210, 160)"""
    train: Sequence[Sequence[int]]
    validation: Sequence[Sequence[int]]
    device: torch.device
    """The networks' device. `pixels` is moved there too if it fits in memory."""


@dataclass(frozen=True)
class FrameBatch:
    data: Frames
    rows: Tensor
    context: tuple[int, int]

    def frames(self, offset: int | Tensor = 0) -> Tensor:
        """Returns uint8 (batch, 1, 210, 160): the batch's frames, or those `offset` steps later."""
        before, after = self.context
        if isinstance(offset, int) and not -before <= offset <= after:
            raise ContrastlabError(
                f"offsets must be from {-before} to {after}, or they could leave the episode: set "
                "context = (before, after) in the class"
            )
        rows = self.rows if isinstance(offset, int) else to_device(self.rows, offset.device)
        return take(self.data.pixels, rows + offset, self.data.device)


class EncoderMethod(Method):
    """Trains `self.encoder` with Adam, and keeps the epoch of lowest validation loss."""

    context = (0, 0)
    """How many frames the loss reads before and after each frame of the batch."""
    frames_per_draw = 1
    """An epoch draws one row of a batch for so many frames."""

    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__()
        self.spec, self.data = spec, data
        self.encoder = Encoder(spec.channels, spec.arithmetic)

    @abstractmethod
    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
        """Returns the named terms of the loss. `rng` is on the networks' device."""

    def set_encoder(self, encoder: ModuleClass) -> None:
        """Trains `encoder()`, a module from pixels in [0, 1] to 256 features, in place of ours."""
        self.encoder.replace_encoder(encoder)

    def pool(self, episodes: Sequence[Sequence[int]]) -> FrameSampler:
        """Returns the frames to sample from: uniformly, or by episode if `context` is set."""
        if any(self.context):
            pool = FrameSampler.by_episode(episodes, *self.context)
        else:
            pool = FrameSampler.uniform([row for frames in episodes for row in frames])
        return pool._replace(size=pool.size // self.frames_per_draw)

    def stages(self, rng: Generator) -> Iterator[Stage]:
        data, schedule = self.data, self.spec.training
        training_seed, validation_seed = torch.randint(2**32, (2,)).tolist()
        loss_rng = torch.Generator(data.device).manual_seed(training_seed)
        validation_batches = self.pool(data.validation).batches(schedule.batch_size, rng)

        def validate() -> list[float]:
            # The same batches and random numbers every epoch, so that the losses are comparable.
            loss = self.eval().mean_loss(data, validation_batches, validation_seed)
            self.train()
            return [loss]

        learner = Learner(
            self,
            schedule.learning_rate,
            ADAM_EPSILON,
            patience=schedule.patience,
            keeps_last_epoch=self.keeps_last_epoch,
        )
        yield Stage(
            "pretraining",
            [learner],
            lambda rows: self.loss(FrameBatch(data, rows, self.context), loss_rng),
            self.pool(data.train).epochs(schedule, rng)._replace(rngs=[rng, loss_rng]),
            validate,
            watched=self,
        )

    def mean_loss(self, data: Frames, batches: Sequence[Tensor], seed: int) -> float:
        rng = torch.Generator(data.device).manual_seed(seed)
        terms = [self.loss(FrameBatch(data, rows, self.context), rng) for rows in batches]
        return torch.stack([torch.stack([*one.values()]).sum() for one in terms]).mean().item()


def encoder_method(recipe: Recipe) -> type[EncoderMethod]:
    found: type[EncoderMethod] = resolve_name(ENCODER_METHODS[recipe.method].code)
    return found


def fit_encoder(
    spec: EncoderSpec, data: Frames, seed: int, **options: Any
) -> tuple[Encoder, dict[str, History]]:
    """Trains the method that `spec` names. `options` are passed to its class."""
    data = replace(data, pixels=place_data(data.pixels, data.device))
    make = partial(encoder_method(spec.recipe), spec, data, **options)
    method, history = fit(make, seed, data.device)
    return method.encoder, history


def read_pretraining_frames(episodes: Path, splits: Path, device: torch.device) -> Frames:
    data, chosen = read_episodes(episodes), read_splits(splits)
    train, validation = (chosen.frames(data, split) for split in ("train", "validation"))
    return Frames(torch.from_numpy(data.frames), train, validation, device)


def write_encoder(
    spec: EncoderSpec, episodes: Path, splits: Path, seed: int, device: torch.device, out: Path
) -> None:
    """Job: trains one seed, and writes the encoder, its loss curve and run.json."""
    record = RunRecord(device)
    log.info("training on %s, with %d thread(s)", device, torch.get_num_threads())
    encoder, history = fit_encoder(spec, read_pretraining_frames(episodes, splits, device), seed)
    record.write(out.parent, spec, history, seed=seed)
    save_encoder(out, encoder)
