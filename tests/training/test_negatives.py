import numpy as np
import pytest
import torch

from contrastlab.methods.cswm import derangement
from contrastlab.training import negatives
from contrastlab.training.batches import Index, Shape

DRAWS = 120_000
SHAPE = Shape(episodes=4, steps=5)
BATCH = Index(torch.full((DRAWS,), 1), torch.full((DRAWS,), 2))


def rng():
    return torch.Generator().manual_seed(0)


def check_frequencies(sampled, expected):
    counts = np.zeros(SHAPE)
    np.add.at(counts, (sampled.episode.numpy(), sampled.step.numpy()), 1)
    assert not counts[expected == 0].any()
    np.testing.assert_allclose(counts / DRAWS, expected, atol=0.005)


def test_time_aligned_is_the_same_step_of_any_other_episode():
    expected = np.zeros(SHAPE)
    expected[[0, 2, 3], 2] = 1 / 3
    check_frequencies(negatives.time_aligned(BATCH, SHAPE, rng()), expected)


@pytest.mark.parametrize("beta", [0, 0.2, 0.5, 1])
def test_episodic_stays_in_the_episode_with_probability_beta(beta):
    expected = np.full(SHAPE, (1 - beta) / 15)
    expected[1] = beta / 4
    expected[1, 2] = 0
    check_frequencies(negatives.episodic(BATCH, SHAPE, rng(), beta), expected)


def test_baseline_gives_each_row_any_other_row_once():
    generator = rng()
    draws = np.stack([derangement(5, generator) for _ in range(4000)])
    assert (np.sort(draws) == np.arange(5)).all()
    shares = (draws[:, :, None] == np.arange(5)).mean(0)
    assert not shares.diagonal().any()
    np.testing.assert_allclose(shares, (1 - np.eye(5)) / 4, atol=0.03)
    assert derangement(1, generator).tolist() == [0]


def test_samplers_leave_the_global_generator_alone():
    before = torch.get_rng_state()
    derangement(5, rng())
    negatives.time_aligned(BATCH, SHAPE, rng())
    negatives.episodic(BATCH, SHAPE, rng(), 0.5)
    assert torch.equal(torch.get_rng_state(), before)
