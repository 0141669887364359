"""Negative sampling strategies (Biza et al., section 3).

Negatives are drawn from states that have an action, which excludes an episode's final state.
"""

import torch
from torch import Generator, Tensor

from contrastlab.training.batches import Index, Shape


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


def _sample_other(values: Tensor, count: int, rng: Generator) -> Tensor:
    """For each value, a uniform draw from the rest of range(count)."""
    offsets = torch.randint(1, count, values.shape, generator=rng, device=rng.device)
    return (values + offsets) % count
