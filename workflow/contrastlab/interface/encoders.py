"""The base class of encoders, which learn features of frames without labels, and do not predict."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Generator, Tensor

from contrastlab.data.reader import read_episodes
from contrastlab.data.splits import read_splits
from contrastlab.errors import ContrastlabError
from contrastlab.fast.encoder import FastEncoder
from contrastlab.interface.method import BaseMethod
from contrastlab.jobs.specs import RunSpec
from contrastlab.networks.architecture import Architecture
from contrastlab.networks.encoder import Encoder
from contrastlab.networks.own_modules import ModuleClass
from contrastlab.training.batches import EpochSampler, FrameSampler
from contrastlab.training.device import place_data, take, to_device
from contrastlab.training.loop import LossTerms, Stage


@dataclass(frozen=True)
class Frames:
    """An encoder's training frames, as `data`, and the frame numbers of each split's episodes."""

    pixels: Tensor
    """uint8 (frames, channels, height, width)"""
    train: Sequence[Sequence[int]]
    validation: Sequence[Sequence[int]]
    device: torch.device
    """The networks' device. `pixels` is there too if it fits in memory."""

    @classmethod
    def read(cls, episodes: Path, splits: Path, device: torch.device) -> Self:
        data, chosen = read_episodes(episodes), read_splits(splits)
        train, validation = (chosen.frames(data, split) for split in ("train", "validation"))
        return cls(place_data(torch.from_numpy(data.frames), device), train, validation, device)


@dataclass(frozen=True)
class FrameBatch:
    """The batch of an encoder's loss. `rows` numbers its frames."""

    data: Frames
    rows: Tensor
    context: tuple[int, int]

    def frames(self, offset: int | Tensor = 0) -> Tensor:
        """Returns the batch's frames as uint8, or those `offset` steps later."""
        before, after = self.context
        if isinstance(offset, int) and not -before <= offset <= after:
            raise ContrastlabError(
                f"offsets must be from {-before} to {after}, or they could leave the episode: set "
                "context = (before, after) in the class"
            )
        rows = self.rows if isinstance(offset, int) else to_device(self.rows, offset.device)
        return take(self.data.pixels, rows + offset, self.data.device)


class EncoderMethod(BaseMethod):
    """The base class of an encoder. `channels` replaces that of the settings."""

    data: Frames
    context = (0, 0)
    """How many frames the loss reads before and after each frame of the batch."""
    frames_per_draw = 1
    """An epoch draws one row of a batch for so many frames."""
    _adam_epsilon = 1e-5

    def __init__(self, spec: RunSpec, data: Frames, channels: int | None = None) -> None:
        super().__init__(spec, data)
        _, colours, height, width = data.pixels.shape
        architecture = Architecture(colours, (height, width), channels or spec.channels)
        self.encoder: Encoder = FastEncoder(architecture, spec.arithmetic)

    @abstractmethod
    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
        """Returns the named terms of the loss. `rng` is on the networks' device."""

    def scored_model(self) -> Encoder:
        return self.encoder

    def set_encoder(self, encoder: ModuleClass) -> None:
        """Trains `encoder()`, a module from pixels in [0, 1] to features, in place of ours."""
        self.encoder.replace_encoder(encoder)

    def batches(self, count: int, rng: Generator) -> Iterable[Tensor]:
        """Returns the frame numbers of an epoch's `count` batches."""
        return self._training_pool.batches(self.spec.training.batch_size, rng, count)

    def stages(self, rng: Generator) -> Iterator[Stage]:
        data, training = self.data, self.spec.training
        training_seed, validation_seed = torch.randint(2**32, (2,)).tolist()
        loss_rng = torch.Generator(data.device).manual_seed(training_seed)
        validation_batches = self._pool(data.validation).batches(training.batch_size, rng)
        self._training_pool = self._pool(data.train)
        count = self.updates or self._training_pool.steps(training.batch_size)

        def draw() -> Iterable[Tensor]:
            return type(self).batches(self, count, rng)

        def loss(rows: Tensor) -> LossTerms:
            return self.loss(FrameBatch(data, rows, self.context), loss_rng)

        def validate() -> list[float]:
            # The same batches and random numbers every epoch, so that the losses are comparable.
            mean = self.eval()._mean_loss(data, validation_batches, validation_seed)
            self.train()
            return [mean]

        epochs = EpochSampler(1 if self.updates else training.epochs, count, draw, [rng, loss_rng])
        stage = Stage("pretraining", [], loss, epochs, validate, watched=self)
        yield self._completed(stage, patience=getattr(training, "patience", training.epochs))

    def validation_loss(self, data: Frames) -> float:
        rng, size = torch.Generator().manual_seed(0), self.spec.training.batch_size
        return self._mean_loss(data, self._pool(data.validation).batches(size, rng), seed=0)

    def _mean_loss(self, data: Frames, batches: Sequence[Tensor], seed: int) -> float:
        rng = torch.Generator(data.device).manual_seed(seed)
        terms = [self.loss(FrameBatch(data, rows, self.context), rng) for rows in batches]
        return torch.stack([torch.stack([*one.values()]).sum() for one in terms]).mean().item()

    def _pool(self, episodes: Sequence[Sequence[int]]) -> FrameSampler:
        """Returns the frames to sample from: uniformly, or by episode if `context` is set."""
        if any(self.context):
            pool = FrameSampler.by_episode(episodes, *self.context)
        else:
            pool = FrameSampler.uniform([row for frames in episodes for row in frames])
        return pool._replace(size=pool.size // self.frames_per_draw)
