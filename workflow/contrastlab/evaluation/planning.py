"""Greedy planning in a grid world (Ke et al., 2021): can a model's predictions reach a goal?"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.config.custom import CustomFunction
from contrastlab.data.episodes import episode_rng
from contrastlab.data.grid_worlds import ACTIONS, GridWorld
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.encoding import BATCH, SupportsPredict
from contrastlab.interface.model_files import load_world_model
from contrastlab.jobs.specs import PlanningSpec
from contrastlab.storage.scores import PlanningScore, write_planning_scores

Integers = NDArray[np.int64]
Policy = Callable[[Integers], Integers]
"""Maps each episode's positions (episodes, objects, 2) to its action."""


def score_planning(model: SupportsPredict, spec: PlanningSpec) -> list[PlanningScore]:
    """At each horizon k, the goal is where k random actions lead, and a policy gets k steps."""
    if (known := getattr(model, "action_count", ACTIONS)) != ACTIONS:
        raise ContrastlabError(f"the model knows {known} actions, and a grid world has {ACTIONS}")
    world, scores = GridWorld(spec.world, spec.immovable), []
    for steps in spec.horizons:
        world.np_random = rng = episode_rng(spec.seed, spec.world, "planning", steps)
        starts = np.stack([world.reset()[1]["positions"] for _ in range(spec.episodes)])
        at_random = partial(_random_actions, rng)
        goals = _play(world, starts, at_random, steps)
        policies = [
            # With the random policy's own draws, a model that only ties scores as that does.
            partial(_greedy_on_codes, model, world, _encode(model, world, goals), deepcopy(rng)),
            at_random,
            partial(_greedy_on_positions, world, goals),
        ]
        ends = (_play(world, starts, policy, steps) for policy in policies)
        shares = (100 * float((end == goals).all((1, 2)).mean()) for end in ends)
        scores.append(PlanningScore(steps, *shares))
    return scores


def _play(world: GridWorld, positions: Integers, policy: Policy, steps: int) -> Integers:
    for _ in range(steps):
        positions = np.stack(list(map(world.moved, positions, policy(positions).tolist())))
    return positions


def _random_actions(rng: np.random.Generator, positions: Integers) -> Integers:
    return rng.integers(ACTIONS, size=len(positions))


def _greedy_on_codes(
    model: SupportsPredict,
    world: GridWorld,
    goals: Tensor,
    rng: np.random.Generator,
    positions: Integers,
) -> Integers:
    """Returns the actions whose predicted codes are nearest to the goals'. Ties are drawn."""
    codes, distances, drawn = _encode(model, world, positions), [], _random_actions(rng, positions)
    if len(codes) > 1 and (codes == codes[0]).all():  # its favourite action might be to stay
        return drawn
    for action in range(ACTIONS):
        predicted = model.predict(codes, torch.full((len(codes),), action))
        distances.append((predicted - goals).square().flatten(1).sum(1))
    order = (drawn + np.arange(ACTIONS)[:, None]) % ACTIONS
    best = np.take_along_axis(torch.stack(distances).cpu().numpy(), order, 0).argmin(0)
    actions: Integers = (drawn + best) % ACTIONS
    return actions


def _greedy_on_positions(world: GridWorld, goals: Integers, positions: Integers) -> Integers:
    """Returns the actions whose true results are nearest to the goals."""
    after = np.array([[world.moved(one, action) for one in positions] for action in range(ACTIONS)])
    actions: Integers = np.square(after - goals).sum((2, 3)).argmin(0)
    return actions


def _encode(model: SupportsPredict, world: GridWorld, positions: Integers) -> Tensor:
    frames = torch.from_numpy(np.stack([world.draw(one).transpose(2, 0, 1) for one in positions]))
    return torch.cat([model.encode(batch) for batch in frames.contiguous().split(BATCH)])


def write_planning(
    spec: PlanningSpec,
    model: Path,
    device: torch.device,
    out: Path,
    custom: CustomFunction | None = None,
) -> None:
    """Job: scores one model's planning. `custom` is the user's code that it was trained with."""
    write_planning_scores(out, score_planning(load_world_model(model, custom).to(device), spec))
