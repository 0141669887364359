"""Gymnasium environments, and games beyond the papers'."""

import gymnasium
import numpy as np
import pytest
from ale_py import ALEInterface, roms

import contrastlab as cl
from contrastlab.config.games import TALL_SCREENS, screen_rows
from contrastlab.data.episodes import concatenate
from contrastlab.data.gym import collect_gym
from contrastlab.jobs.datasets import dataset_by_name
from tests.samples import data_spec, plan, split_spec


class Counter(gymnasium.Env):
    """Adds up its actions, 1 to 3, and shows the sum as a grey level. It ends at `end`."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = gymnasium.spaces.Discrete(256)

    def __init__(self, render_mode, end=36, discrete=True, dtype="uint8"):
        spaces = gymnasium.spaces
        self.action_space = spaces.Discrete(3, start=1) if discrete else spaces.Box(1, 2, (2,))
        self.render_mode, self.end, self.screen = render_mode, end, np.zeros((8, 12, 3), dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sum = int(self.np_random.integers(5))
        return self.sum, {}

    def step(self, action):
        self.sum += int(np.sum(action))
        return self.sum, self.sum / 2, self.sum >= self.end, False, {}

    def render(self):
        self.screen[:] = self.sum
        return self.screen


class Parts(Counter):
    """Its observation is a dict, whose keys come in another order at each step."""

    def __init__(self, render_mode, grows=False, picture=1):
        super().__init__(render_mode)
        self.grows, self.picture = grows, picture
        parts = {name: gymnasium.spaces.Box(0, 99) for name in ("sum", "one", "picture")}
        self.observation_space = gymnasium.spaces.Dict(parts)

    def observed(self):
        parts = {"sum": self.sum, "one": [1] * (1 + self.grows * self.sum % 2)}
        parts["picture"] = np.zeros(self.picture)
        return dict(sorted(parts.items(), reverse=bool(self.sum % 2)))

    def reset(self, **how):
        super().reset(**how)
        return self.observed(), {}

    def step(self, action):
        _, *rest = super().step(action)
        return self.observed(), *rest


class Careless(Counter):
    """Ignores its seed, and draws its start from NumPy's generator or from one of its own."""

    def __init__(self, render_mode, shared):
        super().__init__(render_mode, end=999)
        self.draw = np.random.random if shared else np.random.default_rng().random

    def reset(self, **how):
        self.sum = int(99 * self.draw())
        self.screen = np.uint8([[[0] * 3] * 12] * (1 + int(999 * self.draw())))
        return self.sum, {}


gymnasium.register("Careless-v0", Careless)
gymnasium.register("Counter-v0", Counter)
gymnasium.register("Parts-v0", Parts)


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


def test_rewards_are_kept():
    one = cl.collect("mine", preset="smoke", **own()).episode(0)
    assert one.rewards.tolist() == [0, *(one.states[2:, 0] / 2), 0]


def test_environment_that_ignores_its_seed_repeats_or_is_refused():
    shared = own("Careless-v0", shared=True)
    first, second = (cl.collect("mine", preset="smoke", **shared) for _ in range(2))
    assert np.array_equal(first.frames, second.frames)
    assert len(np.unique(first.first_states())) > 5
    with pytest.raises(cl.ContrastlabError, match="plays differently from the same seed"):
        cl.collect("mine", preset="smoke", **own("Careless-v0", shared=False))


def test_continuous_actions_are_stored_and_repeat():
    once, again = (cl.collect("mine", preset="smoke", **own(discrete=False, end=99)) for _ in "12")
    actions = once.observation_actions()
    assert (actions.shape, once.action_count) == ((12, 10, 2), 2)
    assert np.array_equal(np.diff(once.observation_states()[..., 0]), actions.sum(2).astype(int))
    assert np.array_equal(once.actions, again.actions)
    assert len(np.unique(actions)) == actions.size


def test_dict_is_flattened_in_the_order_of_its_space():
    episodes = cl.collect("mine", preset="smoke", **own("Parts-v0"))
    assert episodes.states.tolist() == [[1, 0, total] for total in episodes.frames[:, 0, 0, 0]]


def test_part_of_a_state_labels_frames_and_makes_no_duplicates():
    settings = own("Parts-v0", picture=200) | {"preset": "smoke"}
    assert cl.collect("mine", **settings).states is None
    assert cl.collect("mine", "probing", **settings).states.shape[1] == 2


@pytest.mark.parametrize("name", ["MsPacmanNoFrameskip-v4", "PongDeterministic-v4"])
def test_older_atari_ids_are_environments(name):
    few = {"episodes": {"train": 2}}
    assert cl.collect("mine", preset="smoke", full_atari=few, **own(name)).frames.any()


def test_whole_of_a_taller_screen_is_kept():
    assert (data_spec("air_raid").rules.rows, data_spec("boxing").rules.rows) == (
        (0, 250),
        (0, 210),
    )
    with pytest.raises(cl.ContrastlabError, match="starts at 215, below its screen of 210 rows"):
        dataset_by_name(plan(full_atari={"games": {"boxing": {"rows": [215, 240]}}}), "boxing")


@pytest.mark.parametrize(
    "game", [*{rows: game for game, rows in TALL_SCREENS.items()}.values(), "pong"]
)
def test_screens_are_as_tall_as_listed(game):
    ale = ALEInterface()
    ale.loadROM(str(roms.get_rom_path(game)))
    assert ale.getScreenDims()[0] == screen_rows(game)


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
        (own("Parts-v0", grows=True), "vary in size, from 3 to 4 numbers"),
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
