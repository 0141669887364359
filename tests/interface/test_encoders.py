import math

import pytest
import torch

from contrastlab.config.bvsdim import EarlyStoppingTraining
from contrastlab.errors import ContrastlabError
from contrastlab.interface.encoders import Frames
from contrastlab.interface.trainings import build_method, fit_model
from contrastlab.training.batches import FrameSampler
from tests.samples import encoder_spec

SHUFFLED = ["bvsdim_gl_0.70", "bvsdim_gl_ll_0.80", "bvsdim_noise_gl_ll_0.80", "stdim_r", "amdim"]


def train(method, episodes, epochs, seed=0):
    """On 48 frames of large blocks, the last 16 of which are for validation."""
    blocks = torch.randint(256, (48, 1, 7, 8), generator=torch.Generator().manual_seed(0))
    frames = blocks.to(torch.uint8).repeat_interleave(30, 2).repeat_interleave(20, 3)
    schedule = EarlyStoppingTraining(epochs=epochs, batch_size=8, learning_rate=3e-3, patience=15)
    job = encoder_spec(method).model_copy(update={"channels": 2, "training": schedule})
    splits = [[e for e in episodes if (e[0] < 32) == first] for first in (True, False)]
    encoder, history = fit_model(job, Frames(frames, *splits, torch.device("cpu")), seed)
    return encoder, history["pretraining"]


@pytest.mark.slow
def test_bvsdim_learns_from_a_bag_of_unrelated_frames():
    _, fit = train("bvsdim_gl_ll_0.80", [[row] for row in range(48)], epochs=30)
    validation = [point.value for point in fit.curve if point.term == "validation"]
    chance = 2 * math.log(8)
    assert min(validation) < 0.75 * chance
    assert fit.kept_epochs == [validation.index(min(validation)) + 1]


@pytest.mark.parametrize("method", SHUFFLED)
def test_shuffled_methods_never_learn_where_episodes_are(method):
    singles, _ = train(method, [[row] for row in range(48)], epochs=1)
    whole, _ = train(method, [range(5), range(5, 32), range(32, 48)], epochs=1)
    torch.testing.assert_close(singles.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_seed_changes_the_encoder():
    first, second = (train("stdim_c", [range(32), range(32, 48)], 1, seed)[0] for seed in (0, 1))
    assert not torch.equal(first.lower[0].weight, second.lower[0].weight)


@pytest.mark.parametrize(
    ("method", "rows"), [("stdim_c", [1, 2, 4, 5, 6]), ("bvsdim_consecutive", [1, 4, 5])]
)
def test_no_pair_crosses_from_one_episode_to_another(method, rows):
    made = build_method(encoder_spec(method), Frames(torch.zeros(0, 1, 210, 160), [], [], None))
    assert made._pool([range(3), range(3, 7), [7]]).rows.tolist() == rows
    with pytest.raises(ContrastlabError, match="successive frames"):
        made._pool([[0], [1]])


def test_episodes_are_drawn_equally_whatever_their_length():
    pool = FrameSampler.by_episode([range(100), range(100, 10_000)])
    batches = pool.batches(64, torch.Generator().manual_seed(0))
    assert [len(batch) for batch in batches] == [64] * (10_000 // 64)
    assert (torch.cat(batches) < 100).float().mean() == pytest.approx(0.5, abs=0.02)
