"""The thing under study: where negatives come from (Biza et al., section 3).

Negatives are states that have an action, so never an episode's last.
"""

import torch
from torch import Generator, Tensor

from contrastlab.cswm.index import Index, Shape


def baseline(rows: int, rng: Generator) -> Tensor:
    """For each row of a batch, another row, each used once. A lone row gets itself."""
    order = torch.randperm(rows, generator=rng, device=rng.device)
    return torch.empty_like(order).scatter_(0, order, order.roll(1))


def time_aligned(batch: Index, shape: Shape, rng: Generator) -> Index:
    """The same time step of another episode."""
    return Index(_another(batch.episode, shape.episodes, rng), batch.step)


def episodic(batch: Index, shape: Shape, rng: Generator, beta: float) -> Index:
    """With probability beta another step of the same episode, otherwise any step of another."""
    within = torch.rand(batch.step.shape, generator=rng, device=rng.device) < beta
    any_step = torch.randint(shape.steps, batch.step.shape, generator=rng, device=rng.device)
    return Index(
        torch.where(within, batch.episode, _another(batch.episode, shape.episodes, rng)),
        torch.where(within, _another(batch.step, shape.steps, rng), any_step),
    )


def many(count: int, shape: Shape, rng: Generator) -> Index:
    """Any `count` states, each a negative for every row of the batch (appendix B)."""
    rows = torch.randint(shape.episodes * shape.steps, (count,), generator=rng, device=rng.device)
    return Index.of_rows(rows, shape.steps)


def _another(values: Tensor, count: int, rng: Generator) -> Tensor:
    """For each value, a uniform draw from the rest of range(count)."""
    offsets = torch.randint(1, count, values.shape, generator=rng, device=rng.device)
    return (values + offsets) % count
