"""Planning by the cross-entropy method, with models whose quality is known."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import contrastlab as cl
from contrastlab.worlds.two_rooms import DOOR, DOT, FLOOR, RADIUS, SIZE, SPEED, WALL
from tests.builds import run_in_process
from tests.samples import build_of

MOVES = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])


class Board(gymnasium.Env):
    """A white cell on a 10x10 board. The actions are numbered from 3."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, render_mode=None, scale=1, hidden=False, actions="discrete", life=np.inf):
        self.render_mode, self.scale, self.hidden, self.life = render_mode, scale, hidden, life
        self.observation_space = gymnasium.spaces.Box(0, 255, (200 if hidden else 2,))
        self.action_space = gymnasium.spaces.Discrete(4, start=3)
        if actions == "multi":
            self.action_space = gymnasium.spaces.MultiDiscrete([4], start=[3])
        self.info = {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.age = self.np_random.integers(10, size=2), 0
        return self.told()

    def step(self, action):
        self.cell = (self.cell + MOVES[np.ravel(action)[0] - 3]).clip(0, 9)
        self.age += 1
        observation, info = self.told()
        return observation, 0, self.age >= self.life, False, info

    def told(self):
        self.info["cell"] = self.cell  # in one dict, again and again
        return np.zeros(200) if self.hidden else self.scale * self.cell, self.info

    def render(self):
        frame = np.zeros((10, 10, 3), np.uint8)
        frame[tuple(self.cell)] = 255
        return frame.repeat(5, 0).repeat(5, 1)


gymnasium.register("GoalBoard-v0", Board)


class TrueBoard:
    def encode(self, pixels):
        place = pixels[:, -1, ::5, ::5].flatten(1).argmax(1)
        return torch.stack([place // 10, place % 10], 1).float()

    def predict(self, code, action):
        return (code + torch.from_numpy(MOVES)[action]).clip(0, 9)


class TrueRooms:
    def encode(self, pixels):
        red = (pixels[:, -3] - pixels[:, -2]) * 255 - (FLOOR[0] - FLOOR[1])
        share = (red / (DOT[0] - DOT[1])).relu()
        places = torch.arange(SIZE) + 0.5
        centre = torch.stack([share.sum(1) @ places, share.sum(2) @ places], 1)
        return (centre / share.sum((1, 2))[:, None]).clip(RADIUS, SIZE - RADIUS)

    def predict(self, code, action):
        code, action = code.numpy(), action.numpy()
        for axis in [*np.eye(2, dtype=np.float32)] * SPEED:
            column, row = (moved := code + action * axis).T
            at_wall = (WALL[0] - RADIUS < column) & (column < WALL[1] + RADIUS)
            in_door = (DOOR[0] + RADIUS <= row) & (row <= DOOR[1] - RADIUS)
            inside = ((moved >= RADIUS) & (moved <= SIZE - RADIUS)).all(1)
            code = np.where((inside & (in_door | ~at_wall))[:, None], moved, code)
        return code


def on_board(model=None, entry=(), success=None, cem=(), **options):
    datasets = {"board": {"gym": "GoalBoard-v0", "options": options, **dict(entry)}}
    settings = {"datasets": datasets, "cem": {"episodes": 20, "iterations": 3, **dict(cem)}}
    return cl.planning_success(model or TrueBoard(), "board", success=success, **settings).iloc[0]


def test_true_dynamics_reach_the_goals_with_discrete_actions():
    found = on_board(cem={"horizon": 7})
    assert found.success >= 95
    assert 0 < found.random <= 60


def test_true_dynamics_reach_the_goals_with_continuous_actions():
    cem = {"episodes": 20, "iterations": 4}
    [found] = cl.planning_success(
        TrueRooms(), "two_rooms", native_frames=True, cem=cem
    ).itertuples()
    assert found.steps == 25
    assert found.success >= 95
    assert 0 < found.random <= 70


@pytest.mark.parametrize("broken", ["encode", "predict"])
def test_a_model_that_tells_nothing_apart_scores_as_random_actions_do(broken):
    model = TrueBoard()
    setattr(model, broken, lambda given, *_: torch.ones(len(given), 2))
    found = on_board(model)
    assert found.success == found.random == on_board().random


def test_goals_that_are_met_at_the_start_are_dropped():
    found = on_board(cem={"goal_steps": 2, "budget": 1, "horizon": 1, "episodes": 40})
    assert found.dropped_goals >= 5  # a quarter of all walks come straight back
    assert found.success < 40  # one step reaches only a goal whose walk met the edge


def test_no_goal_comes_from_an_episode_of_the_data(monkeypatch):
    seeds, reset = [], Board.reset
    monkeypatch.setattr(Board, "reset", lambda s, **k: seeds.append(k["seed"]) or reset(s, **k))
    cl.collect("board", datasets={"board": {"gym": "GoalBoard-v0"}}, preset="smoke")
    trials = 3  # that tell whether it repeats itself
    trained, seeds[:] = {*seeds[trials:]}, []
    on_board()
    assert len({*seeds[trials:]}) >= 20
    assert trained.isdisjoint(seeds[trials:])


def test_a_function_or_a_radius_says_when_a_goal_is_reached():
    def same_cell(now, goal):
        return (now.info["cell"] == goal.info["cell"]).all()

    exact = on_board()
    assert on_board(hidden=True, success=same_cell).equals(exact)
    assert on_board(scale=0.3, entry={"goal_radius": 0.2}).equals(exact)
    assert on_board(scale=0.3, entry={"goal_radius": 0.5}).random > exact.random


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"hidden": True}, "no true state.*success: FILE"),
        ({"scale": 0.3}, "continuous.*goal_radius"),
        ({"actions": "multi"}, "Discrete or a Box"),
        ({"life": 3}, "beyond the episode's end"),
        ({"success": lambda now, goal: now.state == goal.state}, "True or False"),
        ({"success": lambda now, goal: now.info["lost"]}, "test_goals.py, line .*KeyError"),
        ({"cem": {"elites": 300}}, "fewer than samples"),
    ],
)
def test_what_cannot_be_planned_in_is_named(given, message):
    with pytest.raises(cl.ContrastlabError, match=message):
        on_board(**given)


@pytest.mark.slow
def test_experiment_has_what_the_function_gives_and_is_not_blocked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.py").write_text(
        "def near(now, goal):\n    return abs(now.observation - goal.observation).sum() <= 1\n"
    )
    datasets = {"board": {"gym": "GoalBoard-v0", "success": "rules.py:near"}}
    experiments = {
        name: {"datasets": [data], "methods": ["lewm"], "planning": True}
        for name, data in [("mine", "board"), ("atari", "pong")]
    }
    settings = {"datasets": datasets, "cem": {"episodes": 12}}
    build = build_of(seeds=1, pictures=False, experiments=experiments, **settings)
    with pytest.raises(cl.ContrastlabError, match="`gym` environment to act in, and pong"):
        build.check("experiments/atari")
    run_in_process(build, "experiments/mine")

    [row] = pd.read_csv("results/experiments/mine/table.csv").itertuples()
    model = cl.load_run(next(tmp_path.glob("results/runs/*/seed0")))
    [found] = cl.planning_success(model, "board", preset="smoke", **settings).itertuples()
    shown = row.planning_success_mean, row.planning_success_chance
    assert shown == pytest.approx((found.success, found.random), abs=0.01)
    assert found.random > 0
    assert "cross-entropy method" in (tmp_path / "results/experiments/mine/table.md").read_text()


def tiles(path, rows, columns):
    pixels = np.asarray(Image.open(path))
    height, width = pixels.shape[0] // rows, pixels.shape[1] // columns
    return pixels.reshape(rows, height, columns, width, 3)[:, 14:].swapaxes(1, 2)


def test_pictures_show_what_the_model_predicts_and_where_its_plan_ends(tmp_path):
    settings = {"datasets": {"board": {"gym": "GoalBoard-v0"}}, "preset": "smoke"}
    episodes, still = cl.collect("board", **settings), TrueBoard()
    still.predict = lambda code, action: code
    cl.draw_rollouts(TrueBoard(), episodes, tmp_path / "true.png", count=2)
    cl.draw_rollouts(still, episodes, tmp_path / "still.png", count=2)
    true, stuck = (tiles(tmp_path / f"{name}.png", 4, 11) for name in ("true", "still"))
    assert np.array_equal(true[::2], true[1::2])
    assert (stuck[1::2] == true[::2, :1]).all()
    assert not np.array_equal(stuck, true)

    cem = {"samples": 300, "elites": 30, "horizon": 7}
    cl.draw_plans(TrueBoard(), "board", tmp_path / "plan.gif", count=1, cem=cem, **settings)
    with Image.open(tmp_path / "plan.gif") as film:
        ends = []
        for number in 0, film.n_frames - 1:
            film.seek(number)
            now, goal = np.split(np.asarray(film.convert("L")), 2)
            ends.append(np.array_equal(now[14:], goal[14:]))
    assert ends == [False, True]
