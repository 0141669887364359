from dataclasses import replace

import numpy as np
import pytest
import torch

from contrastlab.data.reader import read_parts
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.encoding import encode_episodes, roll_out, tied_pairs
from contrastlab.evaluation.ranking import score_codes, score_model
from contrastlab.fast.observations import DenseObservations
from contrastlab.fast.world_model import FastWorldModel
from contrastlab.networks.architecture import Architecture
from contrastlab.training.batches import Index
from tests.samples import walker

SMALL = Architecture(input_channels=6, channels=4, width=16, slots=3, slot_size=4, action_count=4)


def by_key(scores):
    return {score.key: score.value for score in scores}


def one_step(finals, predictions, states=None, pool=None, forgive=False):
    """Hits@1 for codes that are single numbers, and that all start from 100."""
    codes, predicted = (
        np.array([[[100.0], [value]] for value in values]) for values in (finals, predictions)
    )
    if states is not None:
        states = np.array([[[-1], [state]] for state in states])
    scores = score_codes(codes, predicted, states, [1], pool or len(finals), forgive)
    return {score[:2]: score.value for score in scores if score.metric == "hits1"}


def test_authors_query_is_the_true_code_and_the_described_one_is_the_prediction():
    # Both true codes are nearest their own prediction; both predictions are nearest the 10.
    scores = one_step(finals=[0, 10], predictions=[6, 11])
    assert scores["authors", "global"] == 100
    assert scores["described", "global"] == 50


def test_local_candidates_are_the_episodes_own_codes():
    scores = one_step(finals=[0, 10, 20, 30], predictions=[40, 0, 70, 30])
    assert scores["authors", "local"] == scores["described", "local"] == 75


def test_pools_are_consecutive_and_a_short_last_one_is_left_out():
    finals, predictions = [0, 10, 0.5, 10.5, 3], [0.5, 10.5, 0, 10, 99]
    assert one_step(finals, predictions, pool=2)["authors", "global"] == 100
    assert one_step(finals, predictions, pool=4)["authors", "global"] == 0


def test_duplicates_are_forgiven_only_on_request():
    case = {"finals": [0, 0, 10, 20], "predictions": [1, 2, 10, 20], "states": [7, 7, 8, 9]}
    assert one_step(**case)["authors", "global"] == 75
    assert one_step(**case, forgive=True)["authors", "global"] == 100
    assert one_step(**case)["described", "global"] == 100


def test_collapsed_model_gets_no_hit_and_is_flagged():
    model = FastWorldModel(SMALL)
    for layer in (model.objects[-1], model.transition.node[-1]):
        torch.nn.init.zeros_(layer.weight)
    episodes = replace(walker(count=20), states=None)
    scores = score_model(model, [episodes], [1, 5, 10], pool=10, forgive=False)
    assert len(scores) == 2 * 2 * 3 * 2
    assert {(s.value, s.tied) for s in scores if s.metric == "hits1"} == {(0, 100)}


def test_codes_and_predictions_are_those_of_a_plain_loop():
    model, episodes, cpu = FastWorldModel(SMALL), walker(count=4), torch.device("cpu")
    actions = torch.from_numpy(episodes.observation_actions())
    codes = encode_episodes(model, episodes)
    predictions = roll_out(model, codes[:, 0], actions)

    model.eval()
    pixels = DenseObservations(episodes, cpu).pixels
    for t in range(11):
        index = Index(torch.arange(4), torch.full((4,), t))
        torch.testing.assert_close(codes[:, t], model.code(model.extractor(pixels(index))))
    rolled = codes[:, 0]
    for t in range(10):
        rolled = model.transition(rolled, actions[:, t])
        torch.testing.assert_close(predictions[:, t + 1], rolled)


@pytest.mark.parametrize(
    ("episodes", "message"),
    [
        (walker(stack=1), r"shape \(6, 50, 50\), and the episodes have \(3, 50, 50\)"),
        (replace(walker(), action_count=9), "knows 4 actions, and the episodes have 9"),
        (walker(steps=4), "cannot predict 10 steps in episodes of 4"),
        (walker(count=3), "cannot rank 3 episodes in pools of 4"),
        (replace(walker(), states=None), "no ground-truth states"),
    ],
)
def test_misfit_is_named(episodes, message):
    with pytest.raises(ContrastlabError, match=message):
        score_model(FastWorldModel(SMALL), [episodes], [1, 10], pool=4, forgive=True)


def test_code_that_is_not_finite_is_never_a_hit():
    with pytest.raises(ContrastlabError, match="not finite"):
        one_step([0, 1], [0, np.nan])


def test_parts_and_batches_of_queries_change_no_score(tmp_path, monkeypatch):
    model, episodes = FastWorldModel(SMALL), walker(count=30)
    whole = by_key(score_model(model, [episodes], [1, 10], pool=30, forgive=True))
    write_episodes(tmp_path / "episodes.h5", [episodes])
    monkeypatch.setattr("contrastlab.evaluation.ranking.QUERIES_AT_ONCE", 7)
    parts = read_parts(tmp_path / "episodes.h5", 11)
    assert by_key(score_model(model, parts, [1, 10], pool=30, forgive=True)) == pytest.approx(whole)


def test_tied_pairs():
    assert tied_pairs(1e-5 * np.random.default_rng(0).random((50, 4))) == 100
    assert tied_pairs(np.arange(50.0)[:, None]) == 0
    assert tied_pairs(np.arange(4000.0)[:, None] % 4) == pytest.approx(25, abs=2)


def test_floor_is_the_score_of_predicting_no_change():
    """Episodes lie far apart and move in small steps, so standing still is right only globally."""
    codes = (100 * np.arange(4.0)[:, None] + np.arange(11))[..., None]
    scores = score_codes(codes, codes, None, [5], 4, False)
    hits = {score.key[:2]: (score.value, score.no_change) for score in scores[::2]}
    assert hits == {
        (protocol, scope): (100, floor)
        for protocol in ("authors", "described")
        for scope, floor in [("global", 100), ("local", 0)]
    }
