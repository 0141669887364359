"""A model that ignores its input never beats chance, however it returns its results."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import contrastlab as cl
from contrastlab.evaluation.ranking import score_codes
from tests.samples import make_episodes, walker


class Outside:
    def __init__(self, encode, predict):
        self.encode, self.predict = encode, predict


def place(pixels):
    """The walker's row and column."""
    lit = pixels[:, 0] > 0.5
    return torch.stack([lit.any(2).float().argmax(1), lit.any(1).float().argmax(1)], 1).float()


def move(code, action):
    return (code + torch.tensor([[-3, 0], [0, 3], [3, 0], [0, -3]])[action]).clamp(0, 43)


@pytest.mark.parametrize("constant", ["codes", "predictions", "both", "over episodes"])
@pytest.mark.parametrize("seed", range(10))
def test_constant_codes_or_predictions_never_beat_chance(seed, constant):
    rng = np.random.default_rng(seed)
    count, size, forgive = rng.integers(2, 40), rng.integers(1, 5), bool(rng.integers(2))
    states = rng.integers(rng.choice([3, 10**6]), size=(count, 11, 1))
    # They count the steps, so that one fixed guess suits the local ranking at one horizon.
    codes = rng.normal(size=(count, 11, size)) / 10 + np.arange(11)[:, None]
    predictions = codes + rng.normal(size=codes.shape)
    if constant in ("codes", "both"):
        codes[:] = codes[0, 5]
    if constant != "codes":
        predictions[:] = codes[0] if constant == "over episodes" else codes[0, 5]
    for score in score_codes(codes, predictions, states, [1, 5, 10], count, forgive):
        assert score.value <= score.chance
        assert score.tied == 100


def test_chance_is_the_score_of_a_random_model():
    rng = np.random.default_rng(0)
    codes, predictions = rng.normal(size=(2, 4000, 11, 3))
    for score in score_codes(
        codes, predictions, rng.integers(4, size=(4000, 11, 1)), [5], 20, True
    ):
        assert score.value == pytest.approx(score.chance, abs=2.5)
    plain = {s.key: s.chance for s in score_codes(codes, predictions, None, [5], 20, False)}
    assert plain["authors", "global", 5, "hits1"] == pytest.approx(100 / 20)
    assert plain["described", "local", 5, "hits1"] == pytest.approx(100 / 11)


def test_transition_that_sees_only_the_action_gets_no_global_hit():
    scores = cl.rank(Outside(place, lambda code, a: move(0 * code + 20, a)), walker(60, stack=1))
    assert scores.query("protocol == 'authors' and scope == 'global'")["value"][::2].max() == 0


def test_noise_after_a_shared_first_frame_scores_no_more_than_chance():
    frames = np.random.default_rng(0).integers(256, size=(20, 11, 3, 50, 50), dtype=np.uint8)
    frames[:, 0] = frames[0, 0]
    episodes = make_episodes(frames, np.zeros((20, 10), int), action_count=1)
    scores = cl.rank(cl.train(episodes, preset="smoke"), episodes)
    assert (scores["value"] <= scores["chance"]).all()


def test_states_that_are_a_mere_label_excuse_no_miss():
    episodes = walker(20, stack=1)
    labelled = replace(episodes, states=0 * episodes.states)
    model = Outside(place, lambda code, action: code + 20)
    assert (
        cl.rank(model, labelled).query("scope == 'global' and metric == 'hits1'").value.max() < 30
    )


@pytest.mark.parametrize("scale", [1, 2**-30])
def test_exact_model_is_perfect_at_any_scale_and_with_duplicates(scale):
    model = Outside(lambda x: scale * place(x), lambda code, a: scale * move(code / scale, a))
    twice = walker(10, stack=1)
    twice = make_episodes(
        np.tile(twice.frames.reshape(10, 11, 3, 50, 50), (2, 1, 1, 1, 1)),
        np.tile(twice.observation_actions(), (2, 1)),
    )
    scores = cl.rank(model, twice).query("protocol == 'authors' and scope == 'global'")
    assert set(scores["value"]) == {100}
    assert set(scores["tied"]) == {0}


@pytest.mark.parametrize(
    "model",
    [
        Outside(lambda pixels: pixels.flatten(1)[:, ::50], lambda code, action: 0 * code),
        Outside(lambda pixels: torch.zeros(len(pixels), 1), lambda code, a: code + a[:, None]),
    ],
)
def test_broken_model_plans_as_random_actions_do(model):
    plans = cl.planning_success(model, "shapes_immovable", planning={"episodes": 50})
    assert plans["success"].tolist() == plans["random"].tolist()


def test_outside_model_may_reuse_its_output():
    episodes, out = walker(40, stack=1), torch.empty(2, 999, 2)
    reusing = Outside(
        lambda pixels: out[0, : len(pixels)].copy_(place(pixels)),
        lambda code, action: out[1, : len(code)].copy_(move(code, action)),
    )
    assert np.array_equal(cl.encode(reusing, episodes), episodes.observation_states())
    assert np.array_equal(cl.rollout(reusing, episodes), episodes.observation_states())


class Guess(nn.Module):
    def __init__(self, architecture):
        super().__init__()
        self.guess = nn.Parameter(torch.zeros(architecture.slots, architecture.slot_size))

    def forward(self, code, action):
        return self.guess.expand_as(code)


def test_transition_may_return_a_view_of_a_parameter():
    episodes = walker(8)
    scores = cl.rank(cl.train(episodes, transition=Guess, preset="smoke"), episodes)
    assert (scores["value"] <= scores["chance"]).all()
    assert set(scores["tied"]) == {100}
