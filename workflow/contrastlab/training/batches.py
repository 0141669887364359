"""How training names a state: by episode and time step."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import torch
from torch import Generator, Tensor

from contrastlab.config.bvsdim import Schedule
from contrastlab.config.sections import Training
from contrastlab.errors import ContrastlabError


class Shape(NamedTuple):
    """So many episodes, each of `steps` actions and steps + 1 observations."""

    episodes: int
    steps: int


class Index(NamedTuple):
    """A batch of states. Both are (batch,)."""

    episode: Tensor
    step: Tensor

    @classmethod
    def of_rows(cls, rows: Tensor, per_episode: int) -> Self:
        """From running numbers, with `per_episode` of them in each episode."""
        return cls(rows // per_episode, rows % per_episode)

    def following(self) -> Self:
        return self._replace(step=self.step + 1)


class Epochs(NamedTuple):
    """Where a training's batches come from."""

    limit: int
    steps: int
    """Batches in each epoch."""
    draw: Callable[[], Iterable[Tensor]]
    """Returns the row numbers of the next epoch's batches."""
    rngs: Sequence[Generator] = ()
    """Every generator that the training uses, that of `draw` first. Checkpoints store them."""

    @classmethod
    def shuffled(cls, rows: int, training: Training, rng: Generator) -> Self:
        """Returns epochs that each go through all rows once, in a new order."""

        def draw() -> Iterable[Tensor]:
            order = torch.randperm(rows, generator=rng, device=rng.device)
            return torch.split(order, training.batch_size)

        return cls(training.epochs, math.ceil(rows / training.batch_size), draw, [rng])


class FramePool(NamedTuple):
    rows: Tensor
    """The numbers of the frames that may be drawn."""
    weights: Tensor
    """Their relative chances."""
    size: int
    """Frames in the split, which set the length of an epoch."""

    @classmethod
    def uniform(cls, rows: Sequence[int]) -> Self:
        """Frames in no order, all equally likely."""
        return cls(torch.tensor(rows), torch.ones(len(rows), dtype=torch.float64), len(rows))

    @classmethod
    def by_episode(cls, episodes: Sequence[Sequence[int]], before: int = 0, after: int = 0) -> Self:
        """An episode uniformly, then a frame of it with so many others before and after it."""
        inner = [frames[before : len(frames) - after] for frames in episodes]
        rows = [row for frames in inner for row in frames]
        if not rows:
            raise ContrastlabError(
                f"this method needs episodes of at least {before + after + 1} successive frames"
            )
        weights = [1 / len(frames) for frames in inner for _ in frames]
        size = sum(map(len, episodes))
        return cls(torch.tensor(rows), torch.tensor(weights, dtype=torch.float64), size)

    def steps(self, batch_size: int) -> int:
        return max(self.size // batch_size, 1)

    def batches(self, batch_size: int, rng: Generator) -> tuple[Tensor, ...]:
        """An epoch's worth, with replacement, on the generator's device."""
        count = self.steps(batch_size) * batch_size
        rows, weights = self.rows.to(rng.device), self.weights.to(rng.device)
        drawn = torch.multinomial(weights, count, replacement=True, generator=rng)
        return tuple(rows[drawn].split(batch_size))

    def epochs(self, schedule: Schedule, rng: Generator) -> Epochs:
        size = schedule.batch_size
        return Epochs(schedule.epochs, self.steps(size), lambda: self.batches(size, rng), [rng])
