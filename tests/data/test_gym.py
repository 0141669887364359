"""Gymnasium environments, and games beyond the papers'."""

import gymnasium
import numpy as np
import pytest

import contrastlab as cl
from contrastlab.data.episodes import concatenate
from contrastlab.data.gym import collect_gym
from contrastlab.jobs.datasets import dataset_by_name
from tests.samples import plan, split_spec


class Counter(gymnasium.Env):
    """Adds up its actions, 1 to 3, and shows the sum as a grey level. It ends at `end`."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = gymnasium.spaces.Discrete(256)

    def __init__(self, render_mode, end=36, discrete=True, dtype="uint8"):
        spaces = gymnasium.spaces
        self.action_space = spaces.Discrete(3, start=1) if discrete else spaces.Box(0, 1)
        self.render_mode, self.end, self.screen = render_mode, end, np.zeros((8, 12, 3), dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sum = int(self.np_random.integers(5))
        return self.sum, {}

    def step(self, action):
        self.sum += action
        return self.sum, 0, self.sum >= self.end, False, {}

    def render(self):
        self.screen[:] = self.sum
        return self.screen


gymnasium.register("Counter-v0", Counter)


def own(name="Counter-v0", **options):
    return {"datasets": {"mine": {"gym": name, "options": options}}}


def test_frames_states_and_actions_line_up():
    episodes = cl.collect("mine", preset="smoke", **own())
    assert (len(episodes), episodes.observation_shape, episodes.steps) == (12, (6, 50, 50), 10)
    assert np.array_equal(episodes.frames[:, 0, 9, 9], episodes.states[:, 0])
    sums = episodes.observation_states()[..., 0]
    assert np.array_equal(np.diff(sums), episodes.observation_actions() + 1)
    assert episodes.details["discarded_game_over"].sum() > 0
    assert sums[:, :-1].max() < 36


def test_collection_goes_on_from_any_episode():
    data = plan(**own())
    job = split_spec(data, dataset_by_name(data, "mine"))
    whole, rest = (concatenate(collect_gym(job, start)) for start in (0, 5))
    assert np.array_equal(whole.frames[5 * 12 :], rest.frames)


def test_second_paper_gets_whole_grey_episodes():
    episodes = cl.collect("mine", "probing", preset="smoke", **own())
    assert episodes.frames.shape == (240, 1, 210, 160)
    assert np.array_equal(episodes.frames[:, 0, 9, 9], episodes.states[:, 0])
    assert len(set(episodes.lengths)) > 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (own("Countr-v0"), "Did you mean: `Counter`"),
        (own(discrete=False), "must have discrete actions"),
        (own(dtype="float32"), "must render uint8 RGB"),
        (own(end=8), "ended too early"),
        (own(speed=2), "unexpected keyword argument 'speed'"),
    ],
)
def test_unfit_environment_is_named(settings, message):
    with pytest.raises(cl.ContrastlabError, match=message):
        cl.collect("mine", preset="smoke", **settings)


@pytest.mark.parametrize("game", ["qbert", "tetris"])
def test_episode_does_not_depend_on_the_emulators_past(game):
    rules = {"policy": "random", "other_games": {"warmup": [5, 9]}}
    once, sharded = (
        cl.collect(f"{game}_full", preset="smoke", full_atari=rules | {"shard_size": size})
        for size in (12, 6)
    )
    assert np.array_equal(once.states, sharded.states)


def test_taller_screen_is_fitted_to_the_second_papers_encoder():
    data = {"data": {"emulators": 1}}
    assert cl.collect("pacman", "pretraining", preset="smoke", bvsdim=data).frames.shape[2] == 210
