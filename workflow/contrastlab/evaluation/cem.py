"""The cross-entropy method: searches for the actions whose predicted code is nearest a goal's."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.config.sections import CrossEntropy
from contrastlab.errors import Diverged
from contrastlab.evaluation.encoding import SupportsPredict, roll_out

Plans = NDArray[Any]
"""(plans, steps) action numbers, or (plans, steps, size) vectors."""
SMOOTHING = 0.5  # of an elite, given to each action, so that none is ruled out for good


def best_plan(
    model: SupportsPredict,
    code: Tensor,
    goal: Tensor,
    plans: Plans,
    settings: CrossEntropy,
    rng: np.random.Generator,
) -> NDArray[Any]:
    """Returns the best plan that it finds, starting from random `plans`, which also bound it.

    `code` and `goal` are batches of one. A model that tells nothing apart gets the first plan.
    """
    low, high, starts = (
        plans.min((0, 1)),
        plans.max((0, 1)),
        code.expand(len(plans), *goal[0].shape),
    )
    for _ in range(0 if torch.equal(code, goal) else settings.iterations):
        ends = roll_out(model, starts, torch.from_numpy(plans))[:, -1]
        costs = (ends - goal).square().flatten(1).sum(1).cpu().numpy()
        if not np.isfinite(costs).all():
            raise Diverged("the model gives predictions that are not finite")
        if np.allclose(costs, costs[0], rtol=1e-5, atol=0):
            break
        elites = plans[np.argsort(costs, kind="stable")[: settings.elites]]
        if plans.ndim == 2:
            counts = (elites[..., None] == np.arange(high + 1)).sum(0) + SMOOTHING / (high + 1)
            plans = (np.log(counts) + rng.gumbel(size=(len(plans), *counts.shape))).argmax(2)
        else:
            drawn = rng.normal(elites.mean(0), elites.std(0), plans.shape)
            plans = drawn.clip(low, high).astype(plans.dtype)
        plans[0] = elites[0]
    return np.asarray(plans[0])
