"""The training loop that all methods use, except A3C."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Generator, Tensor, nn

from contrastlab.storage.checkpoints import resumable
from contrastlab.training.batches import EpochSampler
from contrastlab.training.device import wide_products
from contrastlab.training.gpus import explaining_full_gpu
from contrastlab.training.state import CurvePoint, Learner, TrainState, joined
from contrastlab.training.watching import current_watcher

LossTerms = dict[str, Tensor]
"""The named terms of a loss, which is their sum."""
around_step = ContextVar[Callable[[], AbstractContextManager[object]]]("step", default=nullcontext)
"""A context in which each step runs, for whoever watches a training."""


@dataclass(frozen=True)
class Stage:
    """One phase of training. Most methods have one stage, and the autoencoder has two."""

    name: str
    learners: Sequence[Learner]
    loss: Callable[[Tensor], LossTerms]
    """Maps a batch's sample indices to its loss terms."""
    epochs: EpochSampler
    validate: Callable[[], list[float]] | None = None
    """Returns each active learner's validation score. If None, the training loss is used."""
    score_name: str = "validation"
    watched: nn.Module | None = None
    """What a Watcher scores."""
    after_step: Callable[[], dict[str, Tensor]] = dict
    """Returns the values to log for the step."""


class Staged(nn.Module, ABC):
    """Networks, and how they are trained."""

    @abstractmethod
    def stages(self, rng: Generator) -> Iterator[Stage]:
        """Yields the training stages, in order. Batches are drawn with `rng`, on the CPU."""


S = TypeVar("S", bound=Staged)


@dataclass(frozen=True)
class History:
    steps: int
    kept_epochs: list[int]
    """The best epoch of each learner, counted from 1."""
    epoch_losses: list[float]
    curve: list[CurvePoint]
    validation: list[CurvePoint]
    """A Watcher's scores."""


@contextmanager
def each_step(context: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
    """Runs each step of the block's trainings in this context."""
    token = around_step.set(context)
    try:
        yield
    finally:
        around_step.reset(token)


@contextmanager
def seeded(seed: int) -> Iterator[Generator]:
    """Seeds the global generator inside the block, and gives a separate one for sampling."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield torch.Generator().manual_seed(int(torch.randint(2**32, ())))


def fit(build: Callable[[], S], seed: int, device: torch.device) -> tuple[S, dict[str, History]]:
    """Seeds, builds and trains. Returns what was built, and the history of each stage."""
    with seeded(seed) as rng, explaining_full_gpu(), wide_products(device):
        built = build().to(device)
        return built, {stage.name: train_stage(stage) for stage in built.stages(rng)}


def train_stage(stage: Stage) -> History:
    """Trains until the epochs end or all learners have stopped, and restores their best epochs."""
    learners, epochs = stage.learners, stage.epochs
    state = TrainState(epochs.max_epochs * epochs.steps, learners, epochs.rngs)
    with resumable(state.to_bytes) as checkpoint:
        if checkpoint.saved:
            state.restore(checkpoint.saved)
        for learner in learners:
            learner.module.train()
        for _ in range(len(state.epoch_losses), epochs.max_epochs):
            active = [learner for learner in learners if not learner.stopped]
            if not active:
                break
            state.batches = state.batches or deque(epochs.draw())
            together = joined(active)
            while state.batches:
                checkpoint.save_if_due()
                with around_step.get()():
                    terms = optimize(together, stage.loss(state.batches.popleft()))
                    logged = stage.after_step()
                state.add(terms, logged)
                if watcher := current_watcher.get():
                    watcher.after_step(stage.name, state, stage.watched)
            scores = [state.end_epoch()]
            if stage.validate:
                with torch.no_grad():
                    scores = stage.validate()
                state.add_point(stage.score_name, sum(scores) / len(scores))
            for learner, score in zip(active, scores, strict=True):
                learner.end_epoch(score)
        for learner in learners:
            learner.finish()
    kept = [learner.kept_epoch for learner in learners]
    return History(state.step, kept, state.epoch_losses, state.curve, state.validation)


def optimize(learner: Learner, terms: LossTerms) -> LossTerms:
    """Takes one gradient step, and returns `terms`."""
    learner.optimizer.zero_grad()
    torch.stack(list(terms.values())).sum().backward()
    learner.step()
    return terms
