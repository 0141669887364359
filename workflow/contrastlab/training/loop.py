"""The one training loop."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.settings.sections import Training
from contrastlab.training.learner import Learner
from contrastlab.training.placement import CPU

CURVE_POINTS = 200

Objective = Callable[[Tensor], dict[str, Tensor]]
"""Maps the numbers of a batch's rows to named terms, whose sum is the loss."""


class Point(NamedTuple):
    """A term of the loss, averaged over the steps since the last point."""

    step: int
    term: str
    value: float


@dataclass(frozen=True)
class Fit:
    steps: int
    kept_epochs: list[int]
    """Of each learner, counted from 1."""
    epoch_losses: list[float]
    curve: list[Point]


class Epochs(NamedTuple):
    most: int
    steps: int
    """In each."""
    draw: Callable[[], Iterable[Tensor]]
    """Gives the batches of the next one."""


@contextmanager
def seeded(seed: int, sampling_on: torch.device = CPU) -> Iterator[torch.Generator]:
    """Seed the layers built inside the block, and give a separate generator for sampling."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield torch.Generator(sampling_on).manual_seed(int(torch.randint(2**32, ())))


def fit(
    module: nn.Module, objective: Objective, rows: int, settings: Training, rng: torch.Generator
) -> Fit:
    """Adam over shuffled passes. `module` is left at its epoch of lowest training loss."""
    size = settings.batch_size
    passes = Epochs(
        settings.epochs,
        math.ceil(rows / size),
        lambda: torch.randperm(rows, generator=rng, device=rng.device).split(size),
    )
    return train([Learner(module, settings.learning_rate)], objective, passes)


def train(
    learners: Sequence[Learner],
    objective: Objective,
    epochs: Epochs,
    validate: Callable[[], list[float]] | None = None,
    measure: str = "validation",
) -> Fit:
    """Train until the epochs end or every learner has stopped, and leave each at its best epoch.

    `validate` gives the `measure` of each learner that is still going. Without it, epochs are
    judged by the training loss.
    """
    recorder = _Recorder(epochs.most * epochs.steps)
    epoch_losses: list[float] = []
    for learner in learners:
        learner.module.train()

    for _ in range(epochs.most):
        going = [learner for learner in learners if not learner.stopped]
        if not going:
            break
        for batch in epochs.draw():
            terms = objective(batch)
            for learner in going:
                learner.optimizer.zero_grad()
            torch.stack(list(terms.values())).sum().backward()
            for learner in going:
                learner.optimizer.step()
            recorder.add(terms)
        epoch_losses.append(recorder.end_epoch())

        results = epoch_losses[-1:]
        if validate:
            with torch.no_grad():
                results = validate()
            recorder.note(measure, sum(results) / len(results))
        for learner, result in zip(going, results, strict=True):
            learner.judge(result)

    for learner in learners:
        learner.restore_best()
    kept = [learner.kept_epoch for learner in learners]
    return Fit(recorder.step, kept, epoch_losses, recorder.curve)


class _Recorder:
    """Reads losses only once per point of the curve, since reading waits for the device."""

    def __init__(self, total: int) -> None:
        self.steps_per_point = math.ceil(total / CURVE_POINTS)
        self.progress = Progress("step", total)
        self.step = 0
        self.names: list[str] = []
        self.pending: list[Tensor] = []
        self.epoch: list[float] = []
        self.curve: list[Point] = []

    def add(self, terms: dict[str, Tensor]) -> None:
        self.step += 1
        self.names = list(terms)
        self.pending.append(torch.stack(list(terms.values())).detach())
        if len(self.pending) == self.steps_per_point:
            self._read()

    def end_epoch(self) -> float:
        """The mean over batches. A short last one counts fully, as in the authors' code."""
        if self.pending:
            self._read()
        losses, self.epoch = self.epoch, []
        return sum(losses) / len(losses)

    def note(self, name: str, value: float) -> None:
        self._require_finite(torch.tensor(value))
        self.curve.append(Point(self.step, name, value))

    def _require_finite(self, values: Tensor) -> None:
        if not values.isfinite().all():
            raise ContrastlabError(
                f"the loss is not finite by step {self.step}: lower the learning rate"
            )

    def _read(self) -> None:
        values, self.pending = torch.stack(self.pending).cpu(), []
        self._require_finite(values)
        self.epoch += values.sum(1).tolist()
        means = dict(zip(self.names, values.mean(0).tolist(), strict=True))
        self.curve += [Point(self.step, name, mean) for name, mean in means.items()]
        self.progress.update(self.step, ", ".join(f"{n} {mean:.4g}" for n, mean in means.items()))
