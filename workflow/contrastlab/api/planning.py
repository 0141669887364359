"""Plans with any world model, and draws what it predicts and plans."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from contrastlab.api.evaluation import check_picture, encode, rollout, world_model
from contrastlab.api.inputs import PathName, require_episodes, settings_of
from contrastlab.data.episodes import Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.goals import own_success, success_rates, trials
from contrastlab.evaluation.planning import score_planning
from contrastlab.jobs.datasets import dataset_by_name
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.scores import planning_spec, require_environment
from contrastlab.jobs.specs import GoalSpec, PlanningSpec
from contrastlab.report.films import Film, draw_films


def planning_success(
    model: Any,
    dataset: str,
    *,
    success: Callable[[Any, Any], bool] | None = None,
    native_frames: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Returns the percentage of goals, each some `steps` away, that planning reaches.

    Beside the model's `success` is that of `random` actions. In a grid world, such as
    `shapes_immovable`, planning is greedy, and is also run on the `true_state`.

    In `two_rooms`, or an entry of `datasets` with `gym`, it is by the cross-entropy method, and the
    table counts the `dropped_goals`. `success(now, goal)` then replaces the entry's rule. A model
    from elsewhere gets two frames at 50x50, or at the environment's size with `native_frames`.
    """
    spec, planner = _spec(dataset, native_frames, settings), world_model(model, "plan")
    if isinstance(spec, PlanningSpec):
        if success:
            raise ContrastlabError(f"a goal of {dataset} is met exactly, so leave `success` out")
        return pd.DataFrame(score_planning(planner, spec))
    found = success_rates(trials(planner, spec, success or own_success(spec)), spec)
    row = spec.settings.goal_steps, *found.values()
    return pd.DataFrame([row], columns=["steps", "success", "random", "dropped_goals"])


def draw_plans(
    model: Any,
    dataset: str,
    path: PathName,
    count: int = 4,
    *,
    success: Callable[[Any, Any], bool] | None = None,
    native_frames: bool = False,
    **settings: Any,
) -> None:
    """Draws the first `count` episodes of `planning_success` and their goals, to a .gif or .png."""
    check_picture(path, (".gif", ".png"), count)
    if isinstance(spec := _spec(dataset, native_frames, settings), PlanningSpec):
        raise ContrastlabError(f"{dataset} is planned greedily, and only `gym` entries are drawn")
    films: list[Film] = []
    found = trials(world_model(model, "plan"), spec, success or own_success(spec))
    for goal, steps, reached in (trial.planned for trial in islice(found, count)):
        label = "Goal, reached" if reached else "Goal, missed"
        films += [("Plan", [step.frame for step in steps]), (label, [goal.frame])]
    draw_films(films, Path(path))


def draw_rollouts(model: Any, episodes: Episodes, path: PathName, count: int = 4) -> None:
    """Draws `count` episodes to a .gif or .png, each above what the model predicts from its start.

    A prediction is shown as the frame, among all of `episodes`, whose code is nearest to it.
    """
    check_picture(path, (".gif", ".png"), count)
    require_episodes(episodes)
    predictions = rollout(model, episodes.chosen(np.arange(len(episodes)) < count))
    shown = episodes.observation_frames().max(2)
    codes = encode(model, episodes).reshape(shown.size, -1)
    films: list[Film] = []
    for true, predicted in zip(shown, predictions, strict=False):
        nearest = [np.square(codes - code.ravel()).sum(1).argmin() for code in predicted]
        films += [("True", [*episodes.frames[true]])]
        films += [("Predicted", [*episodes.frames[shown.ravel()[nearest]]])]
    draw_films(films, Path(path))


def _spec(dataset: str, native: bool, settings: dict[str, Any]) -> PlanningSpec | GoalSpec:
    plan = Plan(settings_of(settings))
    require_environment(spec := planning_spec(plan, dataset_by_name(plan, dataset, native)))
    return spec
