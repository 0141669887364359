"""The base class of world models, which predict the next latent state (its "code")."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Generator, Tensor, nn

from contrastlab.errors import ContrastlabError
from contrastlab.fast.world_model import FastWorldModel
from contrastlab.interface.method import BaseMethod
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs.specs import RunSpec
from contrastlab.networks.own_modules import ModuleClass
from contrastlab.networks.world_model import WorldModel
from contrastlab.training.batches import EpochSampler, Index
from contrastlab.training.device import generator_on, to_device
from contrastlab.training.loop import LossTerms, Stage


class WorldModelMethod(BaseMethod):
    """The base class of a world model. `sizes` replace those of `data.architecture`."""

    data: Transitions
    window = 2
    """How many successive states the loss reads, from each state of a batch."""
    samples_on_cpu = False
    """Whether `loss` gets its batch and generator on the CPU, so that a GPU never waits for it."""

    def __init__(self, spec: RunSpec, data: Transitions, **sizes: Any) -> None:
        super().__init__(spec, data)
        data.architecture = replace(data.architecture, **sizes)
        self.model: WorldModel = FastWorldModel(data.architecture)
        data.choose_path()

    @abstractmethod
    def loss(self, batch: Index, rng: Generator) -> LossTerms:
        """Returns the named terms of the loss on a batch of states, each of which has an action."""

    def scored_model(self) -> WorldModel:
        return self.model

    def encode(self, *batches: Index) -> tuple[Tensor, ...]:
        """Returns codes (..., slots, slot size) for each batch, by the fast path if possible."""
        passes = [Index(*map(torch.flatten, one.checked(self.data.shape.steps))) for one in batches]
        codes = self.data.observations.codes(self.model, passes)
        parts = zip(codes.split([len(one.step) for one in passes]), batches, strict=True)
        return tuple(part.view(*batch.step.shape, *part.shape[1:]) for part, batch in parts)

    def predict(self, code: Tensor, action: Tensor) -> Tensor:
        """Returns the predicted next code, by the fast path if possible."""
        return self.data.observations.predict(self.model, code, action)

    def set_encoder(self, encoder: ModuleClass) -> None:
        """Trains `encoder(architecture)`, a module from pixels to codes, in place of ours."""
        self.model.replace_encoder(encoder)
        self.data.architecture, self.data.observations = self.model.architecture, self.data.plain

    def set_transition(self, transition: ModuleClass, history: int = 1) -> None:
        """Trains `transition(architecture)`, from codes and actions to codes, in place of ours."""
        self.model.replace_transition(transition, history)
        self.data.architecture = self.model.architecture

    def batches(self, count: int, rng: Generator) -> Iterable[Index]:
        """Returns the first states of an epoch's `count` batches: all windows, shuffled."""
        size, starts = self.spec.training.batch_size, self._starts()
        windows = self.data.shape.episodes * starts
        passes = math.ceil(count * size / windows) if self.updates else 1
        rows = torch.cat([torch.randperm(windows, generator=rng) for _ in range(passes)])
        return [Index.of_rows(part, starts) for part in rows.split(size)[:count]]

    def stages(self, rng: Generator) -> Iterator[Stage]:
        yield self.stage("training", self.loss, rng)

    def stage(
        self,
        name: str,
        loss: Callable[[Index, Generator], LossTerms],
        rng: Generator,
        only: nn.Module | None = None,
    ) -> Stage:
        """Returns a stage that trains on `loss`: all networks or, with Adam, `only` that module."""
        (episodes, steps), training = self.data.shape, self.spec.training
        count = self.updates or math.ceil(episodes * self._starts() / training.batch_size)
        loss_rng = rng if self.samples_on_cpu else generator_on(self.data.device, rng)

        def draw() -> list[Tensor]:
            batches = [one.checked(steps - 1) for one in type(self).batches(self, count, rng)]
            if len(batches) != count:
                raise ContrastlabError(f"batches must return {count}, and gave {len(batches)}")
            return [one.episode * steps + one.step for one in batches]

        def loss_of(rows: Tensor) -> LossTerms:
            return loss(Index.of_rows(to_device(rows, loss_rng.device), steps), loss_rng)

        rngs = [rng] if loss_rng is rng else [rng, loss_rng]
        epochs = EpochSampler(1 if self.updates else training.epochs, count, draw, rngs)
        predicts = only is None or self.model.transition in only.modules()
        return self._completed(
            Stage(name, [], loss_of, epochs, watched=self.model if predicts else None), only
        )

    def _starts(self) -> int:
        """Returns how many windows an episode has."""
        if not 2 <= self.window <= (states := self.data.shape.steps + 1):
            raise ContrastlabError(
                f"window must be from 2 to an episode's {states} states, and is {self.window}"
            )
        return states + 1 - self.window
