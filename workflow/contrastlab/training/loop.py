"""The one training loop."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from contrastlab.config.sections import Training
from contrastlab.storage.checkpoints import resumable
from contrastlab.training.device import CPU
from contrastlab.training.state import CurvePoint, Learner, TrainState

Objective = Callable[[Tensor], dict[str, Tensor]]
"""Maps the numbers of a batch's rows to named terms, whose sum is the loss."""


@dataclass(frozen=True)
class History:
    steps: int
    kept_epochs: list[int]
    """Of each learner, counted from 1."""
    epoch_losses: list[float]
    curve: list[CurvePoint]


class Epochs(NamedTuple):
    most: int
    steps: int
    """In each."""
    draw: Callable[[], Iterable[Tensor]]
    """Gives the batches of the next one."""
    rngs: Sequence[torch.Generator] = ()
    """All that the training draws from, first that of `draw`. A checkpoint keeps their states."""


@contextmanager
def seeded(seed: int, sampling_on: torch.device = CPU) -> Iterator[torch.Generator]:
    """Seed the layers built inside the block, and give a separate generator for sampling."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield torch.Generator(sampling_on).manual_seed(int(torch.randint(2**32, ())))


def fit(
    module: nn.Module, objective: Objective, rows: int, settings: Training, rng: torch.Generator
) -> History:
    """Adam over shuffled passes. `module` is left at its epoch of lowest training loss."""
    size = settings.batch_size
    passes = Epochs(
        settings.epochs,
        math.ceil(rows / size),
        lambda: torch.randperm(rows, generator=rng, device=rng.device).split(size),
        [rng],
    )
    return train([Learner(module, settings.learning_rate)], objective, passes)


def train(
    learners: Sequence[Learner],
    objective: Objective,
    epochs: Epochs,
    validate: Callable[[], list[float]] | None = None,
    measure: str = "validation",
) -> History:
    """Train until the epochs end or every learner has stopped, and leave each at its best epoch.

    `validate` gives the `measure` of each learner that is still going. Without it, epochs are
    judged by the training loss.
    """
    course = TrainState(epochs.most * epochs.steps, learners, epochs.rngs)
    with resumable(course.state) as stage:
        if stage.saved:
            course.restore(stage.saved)
        for learner in learners:
            learner.module.train()

        for _ in range(len(course.epoch_losses), epochs.most):
            going = [learner for learner in learners if not learner.stopped]
            if not going:
                break
            course.batches = course.batches or deque(epochs.draw())
            while course.batches:
                stage.save_if_due()
                course.add(_step(going, objective(course.batches.popleft())))

            results = [course.end_epoch()]
            if validate:
                with torch.no_grad():
                    results = validate()
                course.note(measure, sum(results) / len(results))
            for learner, result in zip(going, results, strict=True):
                learner.judge(result)

        for learner in learners:
            learner.finish()
    kept = [learner.kept_epoch for learner in learners]
    return History(course.step, kept, course.epoch_losses, course.curve)


def _step(learners: Sequence[Learner], terms: dict[str, Tensor]) -> dict[str, Tensor]:
    for learner in learners:
        learner.optimizer.zero_grad()
    torch.stack(list(terms.values())).sum().backward()
    for learner in learners:
        learner.optimizer.step()
    return terms
