from itertools import pairwise

import numpy as np
import pytest
import torch

import contrastlab as cl
from contrastlab.methods.centre_prediction import centres, strips
from tests.samples import make_episodes


def slow_centres(line, gap):
    runs = []
    for place in np.flatnonzero(line):
        if runs and place - runs[-1][-1] <= gap + 1:
            runs[-1].append(place)
        else:
            runs.append([place])
    return [run[0] + run[-1] for run in runs]


@pytest.mark.parametrize("gap", [0, 1, 3])
def test_centres_are_the_middles_of_runs(gap):
    rng = np.random.default_rng(gap)
    marks = rng.random((40, 2, 23)) < np.linspace(0, 1, 40)[:, None, None]
    found = centres(torch.from_numpy(marks), gap).flatten(0, 1)
    for line, middles in zip(marks.reshape(-1, 23), found, strict=True):
        assert np.flatnonzero(middles).tolist() == slow_centres(line, gap)


def test_the_last_strip_may_be_short():
    marks = torch.rand(3, 10, 7, generator=torch.Generator().manual_seed(0)) < 0.2
    expected = [marks[:, first:end].any(1) for first, end in pairwise([0, 4, 8, 10])]
    assert torch.equal(strips(marks, 4), torch.stack(expected, 1))


def test_whitening_undoes_any_mixture_and_leaves_a_constant_alone():
    rng = torch.Generator().manual_seed(0)
    mixture = torch.randn(4, 4, generator=rng) + 3 * torch.eye(4)
    mixed = 1000 * torch.randn(500, 4, generator=rng) @ mixture + 7
    features = torch.cat([mixed, torch.ones(500, 1)], 1)
    mean, matrix = cl.whitening(features)
    covariance = ((features - mean) @ matrix.T).T.cov()
    assert torch.allclose(covariance, torch.diag(torch.tensor([16.0] * 4 + [0])), atol=0.1)
    assert not cl.whitening(torch.ones(5, 3))[1].any()


def squares(count, moves=True):
    """Episodes of a square that is anywhere in a row, with its column as the state."""
    columns = np.random.default_rng(0).integers(10, 26, (count, 20)) * moves
    frames = np.full((count, 20, 1, 210, 160), 60, np.uint8)
    for index, column in np.ndenumerate(columns):
        frames[(*index, 0, slice(100, 108), slice(4 * column, 4 * column + 8))] = 200
    return make_episodes(frames, np.zeros((count, 19), int), columns[..., None], 1)


TINY = {"preset": "smoke", "progress": False}


def test_it_learns_its_targets_and_ends_with_white_features():
    episodes, own = squares(10), {"updates": 30, "batch_size": 8}
    encoder = cl.pretrain(episodes, "centre_prediction", centre_prediction=own, **TINY)
    losses = encoder.history.query("term == 'centres'")["value"]
    assert losses.iloc[-1] < losses.iloc[0] / 2
    features = cl.encode(encoder, episodes)[:160]  # of the training split
    variances = np.linalg.eigvalsh(np.cov(np.asarray(features).T))
    assert variances[-5:] == pytest.approx(16, rel=0.02)


def test_still_frames_are_refused():
    with pytest.raises(cl.ContrastlabError, match="something moves"):
        cl.pretrain(squares(5, moves=False), "centre_prediction", **TINY)
