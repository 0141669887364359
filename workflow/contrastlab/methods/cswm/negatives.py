"""Negative sampling strategies (Biza et al., section 3).

Negatives are drawn from states that have an action, which excludes an episode's final state.
"""

from collections.abc import Callable

import torch
from torch import Generator, Tensor

from contrastlab.errors import ContrastlabError
from contrastlab.training.batches import Index, Shape

Sampler = Callable[[Index, Shape, Generator], Index]


def baseline(rows: int, rng: Generator) -> Tensor:
    """Returns a random permutation of the batch with no fixed point (unless the size is 1)."""
    order = torch.randperm(rows, generator=rng, device=rng.device)
    return torch.empty_like(order).scatter_(0, order, order.roll(1))


def time_aligned(batch: Index, shape: Shape, rng: Generator) -> Index:
    """Returns each state's negative: the same time step of another episode (C-SWM-TA)."""
    return Index(_sample_other(batch.episode, shape.episodes, rng), batch.step)


def episodic(batch: Index, shape: Shape, rng: Generator, beta: float) -> Index:
    """Returns each state's negative, as C-SWM-ER samples it.

    With probability `beta` it is another step of the same episode, and otherwise any step of
    another episode.
    """
    same_episode = torch.rand(batch.step.shape, generator=rng, device=rng.device) < beta
    any_step = torch.randint(shape.steps, batch.step.shape, generator=rng, device=rng.device)
    return Index(
        torch.where(same_episode, batch.episode, _sample_other(batch.episode, shape.episodes, rng)),
        torch.where(same_episode, _sample_other(batch.step, shape.steps, rng), any_step),
    )


def many(count: int, shape: Shape, rng: Generator) -> Index:
    """Samples `count` states uniformly, as negatives shared by the whole batch (appendix B)."""
    rows = torch.randint(shape.episodes * shape.steps, (count,), generator=rng, device=rng.device)
    return Index.of_rows(rows, shape.steps)


def call_checked(sampler: Sampler, batch: Index, shape: Shape, rng: Generator) -> Index:
    """Calls a custom sampler on a copy of the batch, and validates its result."""
    given: object = sampler(Index(batch.episode.clone(), batch.step.clone()), shape, rng)
    wanted = (batch.step.shape, torch.int64, batch.step.device)
    found = given if isinstance(given, tuple) else ()
    if [isinstance(x, Tensor) and (x.shape, x.dtype, x.device) for x in found] != [wanted] * 2:
        raise ContrastlabError(
            "a sampler must return Index(episode, step): two int64 tensors, each of the batch's "
            "shape and on rng.device"
        )
    for name, values, end in zip(Index._fields, found, shape, strict=True):
        if not 0 <= values.min() <= values.max() < end:
            raise ContrastlabError(f"the sampler's {name} must lie from 0 to {end - 1}")
    return Index(*found)


def _sample_other(values: Tensor, count: int, rng: Generator) -> Tensor:
    """For each value, a uniform draw from the rest of range(count)."""
    offsets = torch.randint(1, count, values.shape, generator=rng, device=rng.device)
    return (values + offsets) % count
