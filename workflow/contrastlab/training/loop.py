"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.settings.sections import Training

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
    kept_epoch: int
    epoch_losses: list[float]
    curve: list[Point]


@contextmanager
def seeded(seed: int) -> Iterator[torch.Generator]:
    """Seed the layers built inside the block, and give a separate generator for sampling."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield torch.Generator().manual_seed(int(torch.randint(2**32, ())))


def fit(
    module: nn.Module, objective: Objective, rows: int, settings: Training, rng: torch.Generator
) -> Fit:
    """Adam over shuffled passes. `module` is left at its epoch of lowest training loss."""
    optimizer = torch.optim.Adam(module.parameters(), lr=settings.learning_rate, fused=True)
    total = settings.epochs * math.ceil(rows / settings.batch_size)
    recorder = _Recorder(total)
    epoch_losses: list[float] = []
    module.train()

    for epoch in range(1, settings.epochs + 1):
        for batch in torch.randperm(rows, generator=rng).split(settings.batch_size):
            terms = objective(batch)
            optimizer.zero_grad()
            torch.stack(list(terms.values())).sum().backward()
            optimizer.step()
            recorder.add(terms)
        epoch_losses.append(recorder.end_epoch())
        if epoch_losses[-1] < min(epoch_losses[:-1], default=math.inf):
            kept_epoch, kept = epoch, deepcopy(module.state_dict())

    module.load_state_dict(kept)
    module.eval()
    return Fit(total, kept_epoch, epoch_losses, recorder.curve)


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

    def _read(self) -> None:
        values, self.pending = torch.stack(self.pending).cpu(), []
        if not values.isfinite().all():
            raise ContrastlabError(
                f"the loss is not finite by step {self.step}: lower the learning rate"
            )
        self.epoch += values.sum(1).tolist()
        means = dict(zip(self.names, values.mean(0).tolist(), strict=True))
        self.curve += [Point(self.step, name, mean) for name, mean in means.items()]
        self.progress.update(self.step, ", ".join(f"{n} {mean:.4g}" for n, mean in means.items()))
