"""Indexes states by episode and time step, and samples batches."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import torch
from torch import Generator, Tensor

from contrastlab.config.bvsdim import EarlyStoppingTraining
from contrastlab.config.sections import Training
from contrastlab.errors import ContrastlabError


class Shape(NamedTuple):
    """A data set's size: `episodes` episodes, each of `steps` actions and steps + 1 states."""

    episodes: int
    steps: int


class Index(NamedTuple):
    """The indices of states. `episode` and `step` are (batch,), or a window's (batch, n).

    `batch.following()` is their next states, and `batch.window(n)` is n successive states from
    each, as (batch, n). `Index.of_rows(rows, n)` numbers states through episodes of n.
    """

    episode: Tensor
    step: Tensor

    @classmethod
    def of_rows(cls, rows: Tensor, per_episode: int) -> Self:
        """Converts flat indices, given `per_episode` states in each episode."""
        return cls(rows // per_episode, rows % per_episode)

    def following(self) -> Self:
        return self._replace(step=self.step + 1)

    def window(self, count: int) -> Self:
        steps = self.step[:, None] + torch.arange(count, device=self.step.device)
        return type(self)(self.episode[:, None].expand_as(steps), steps)

    def checked(self, last: int) -> Self:
        """Returns it on the CPU. A step beyond `last` would read a neighbouring episode."""
        episode, step = self.episode.cpu(), self.step.cpu()
        if ((step < 0) | (step > last)).any():
            raise ContrastlabError(
                f"the steps of these states must be from 0 to {last}. A loss that reads more than "
                "two successive states needs `window`, and the last of those has no action"
            )
        return type(self)(episode, step)


def check_actions(
    action: Tensor, rows: int, action_count: float = math.inf, continuous: bool | None = None
) -> None:
    """Raises unless there is one valid action for each of `rows` codes, by default of any kind."""
    if action.ndim == 2 if continuous is None else continuous:
        size = action.shape[-1] if action_count == math.inf else action_count
        if action.shape != (rows, size) or not action.isfinite().all():
            raise ContrastlabError(
                f"expected finite continuous actions of shape ({rows}, {size}), "
                f"and got {tuple(action.shape)}"
            )
        return
    if action.shape != (rows,) or action.is_floating_point():
        raise ContrastlabError(
            f"expected one integer action for each of the {rows} codes, and got "
            f"{action.dtype} of shape {tuple(action.shape)}"
        )
    if (action < 0).any():
        raise ContrastlabError(
            f"{int(action.min())} is not an action: in episodes, -1 pads frames that have none"
        )
    if (action >= action_count).any():
        raise ContrastlabError(
            f"the model knows actions 0 to {action_count - 1}, and got {int(action.max())}"
        )


def as_actions(action: Tensor, device: torch.device) -> Tensor:
    """Returns a batch of actions as a transition takes it: int64 numbers, or float vectors."""
    return action.to(device, torch.get_default_dtype() if action.ndim > 1 else torch.int64)


class EpochSampler(NamedTuple):
    """The number of epochs, and a sampler of each epoch's batches."""

    max_epochs: int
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
            return torch.split(torch.randperm(rows, generator=rng), training.batch_size)

        return cls(training.epochs, math.ceil(rows / training.batch_size), draw, [rng])


class FrameSampler(NamedTuple):
    rows: Tensor
    """The indices of the frames that may be sampled."""
    weights: Tensor
    """Their unnormalised sampling probabilities."""
    size: int
    """Frames in the split, which set the length of an epoch."""

    @classmethod
    def uniform(cls, rows: Sequence[int]) -> Self:
        """Returns a pool that samples all frames with equal probability."""
        return cls(torch.tensor(rows), torch.ones(len(rows), dtype=torch.float64), len(rows))

    @classmethod
    def by_episode(cls, episodes: Sequence[Sequence[int]], before: int = 0, after: int = 0) -> Self:
        """Samples an episode uniformly, then a frame with `before` and `after` neighbours."""
        inner = [frames[before : max(len(frames) - after, 0)] for frames in episodes]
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

    def batches(self, batch_size: int, rng: Generator, count: int = 0) -> tuple[Tensor, ...]:
        """Samples `count` batches or else an epoch's, with replacement."""
        rows = (count or self.steps(batch_size)) * batch_size
        drawn = torch.multinomial(self.weights, rows, replacement=True, generator=rng)
        return tuple(self.rows[drawn].split(batch_size))

    def epochs(self, schedule: EarlyStoppingTraining, rng: Generator) -> EpochSampler:
        size = schedule.batch_size
        return EpochSampler(
            schedule.epochs, self.steps(size), lambda: self.batches(size, rng), [rng]
        )
