"""Planning in a Gymnasium environment: how often a model reaches a goal that it sees as a frame."""

from collections.abc import Callable, Iterator
from contextlib import closing
from copy import deepcopy
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from contrastlab.config.custom import CustomFunction
from contrastlab.data.episodes import episode_rng
from contrastlab.data.gym import MAX_ATTEMPTS, STACK, GymEnvironment, Step, repeatable
from contrastlab.data.pixels import for_world_model
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.cem import best_plan
from contrastlab.evaluation.encoding import SupportsPredict
from contrastlab.interface.model_files import load_world_model
from contrastlab.jobs.specs import GoalSpec
from contrastlab.progress import Progress, log
from contrastlab.storage.scores import write_numbers
from contrastlab.training.plugins import UserCode, describe

Success = Callable[[Step, Step], Any]


class Attempt(NamedTuple):
    goal: Step
    steps: list[Step]
    reached: bool


class Trial(NamedTuple):
    """A goal, as the model and as random actions went for it."""

    planned: Attempt
    random: Attempt
    dropped: int
    """How many goals before it were met at the start, or lay beyond their episode's end."""


def trials(model: SupportsPredict, spec: GoalSpec, success: Success | None) -> Iterator[Trial]:
    """Each goal is where random actions lead in a new episode, which is then played again."""
    assert spec.world
    world = repeatable(spec.world, whole_states=True, keeps_info=bool(success))
    settings, numbers = spec.settings, count()
    is_met = _checked(success) if success else partial(_is_near, spec)
    if (known := getattr(model, "action_count", world.action_count)) != world.action_count:
        raise ContrastlabError(f"the model knows {known} actions, and {spec.dataset} has others")

    def planned(goal: list[Step], seen: list[Step], rng: np.random.Generator) -> Any:
        plans = world.random_actions(rng, (settings.samples, settings.horizon))
        codes = (_encode(model, steps, spec) for steps in (seen, goal))
        return best_plan(model, next(codes), next(codes), plans, settings, rng.spawn(1)[0])

    def at_random(goal: list[Step], seen: list[Step], rng: np.random.Generator) -> Any:
        """The planner's first candidate, so that a model which only ties scores as this does."""
        return world.random_actions(rng, (settings.samples, settings.horizon))[0]

    for _ in range(settings.episodes):
        for dropped, number in enumerate(islice(numbers, MAX_ATTEMPTS)):  # noqa: B007
            rng = episode_rng(spec.seed, spec.world.id, "planning", number)
            warmup = int(rng.integers(*spec.warmup))
            path = [*world.play(deepcopy(rng), warmup + settings.goal_steps, warmup + 1 - STACK)]
            if len(path) == settings.goal_steps + STACK and not is_met(path[STACK - 1], path[-1]):
                break
        else:
            raise ContrastlabError(
                f"in {spec.dataset}, {MAX_ATTEMPTS:,} goals in a row were met at the start, or lay "
                "beyond the episode's end: change cem.goal_steps, or what counts as success"
            )
        attempt = partial(_attempt, world, spec, number, warmup, rng, path, is_met)
        yield Trial(attempt(planned), attempt(at_random), dropped)


def _attempt(
    world: GymEnvironment,
    spec: GoalSpec,
    number: int,
    warmup: int,
    episode: np.random.Generator,
    path: list[Step],
    is_met: Success,
    policy: Callable[[list[Step], list[Step], np.random.Generator], Any],
) -> Attempt:
    """Plays from the start of `path`, and plans anew whenever a plan has been carried out."""
    rng, plan = episode_rng(spec.seed, spec.dataset, "plans", number), list[Any]()
    length = warmup + spec.settings.budget
    with closing(world.play(deepcopy(episode), length, warmup + 1 - STACK)) as game:
        seen = [*islice(game, STACK)]
        while not (seen[-1].is_last or is_met(seen[-1], path[-1])):
            plan = plan or [*policy(path, seen, rng)]
            seen.append(game.send(plan.pop(0)))
    return Attempt(path[-1], seen[STACK - 1 :], is_met(seen[-1], path[-1]))


def _encode(model: SupportsPredict, steps: list[Step], spec: GoalSpec) -> Tensor:
    """Returns the code of the last observation, as a batch of one."""
    sizes = getattr(model, "architecture", None)
    size, stack = (sizes.image_size, -(-sizes.input_channels // 3)) if sizes else (spec.size, STACK)
    frames = [for_world_model(step.frame, size) for step in steps[-stack:]]
    return model.encode(torch.from_numpy(np.concatenate(frames))[None])


def _is_near(spec: GoalSpec, now: Step, goal: Step) -> bool:
    entry = "to its entry of `datasets`, as in docs/experiments.md"
    if now.state is None or goal.state is None:
        raise ContrastlabError(
            f"the observations of {spec.dataset} are no true state, so nothing says when a goal is "
            f"reached: add `success: FILE.py:FUNCTION` {entry}"
        )
    if spec.radius is None and (goal.state % 1).any():
        raise ContrastlabError(
            f"the state of {spec.dataset} is continuous, so a goal is never met exactly: add "
            f"`goal_radius: DISTANCE` {entry}"
        )
    return bool(np.linalg.norm(now.state - goal.state) <= (spec.radius or 0))


def _checked(success: Success) -> Success:
    code = UserCode.of(success)

    def is_met(now: Step, goal: Step) -> bool:
        with code.located():
            if not isinstance(found := success(now, goal), bool | np.bool_):
                raise ContrastlabError(f"it must return True or False, and gave {describe(found)}")
        return bool(found)

    return is_met


def success_rates(found: Iterator[Trial], spec: GoalSpec) -> dict[str, float]:
    """Returns the percentages of goals reached, and how many goals were dropped."""
    progress, counts = Progress("episode", spec.settings.episodes), []
    for trial in found:
        counts.append((trial.planned.reached, trial.random.reached, trial.dropped))
        progress.update(len(counts))
    planned, random, dropped = np.sum(counts, 0).tolist()
    shares = {"planning_success": planned, "planning_success_chance": random}
    return {name: 100 * n / len(counts) for name, n in shares.items()} | {"dropped_goals": dropped}


def own_success(spec: GoalSpec) -> Success | None:
    return UserCode.load(spec.success).call if spec.success else None


def write_goals(
    spec: GoalSpec,
    model: Path,
    device: torch.device,
    out: Path,
    custom: CustomFunction | None = None,
) -> None:
    """Job: scores one model's planning. `custom` is the user's code that it was trained with."""
    trained = load_world_model(model, custom).to(device)
    numbers = success_rates(trials(trained, spec, own_success(spec)), spec)
    log.info("dropped %d goals: met at the start, or past the end", numbers["dropped_goals"])
    write_numbers(out, numbers)
