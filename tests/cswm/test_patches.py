"""The patch path against its dense twin."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.extractors import GEOMETRIES, make_extractor
from contrastlab.cswm.index import Index
from contrastlab.cswm.observations import resolve_compute
from contrastlab.cswm.patch_index import index_patches
from contrastlab.cswm.patches import PatchObservations
from contrastlab.worlds.collect import collect
from tests.samples import data_job, make_episodes, walker

CPU = torch.device("cpu")


def noise():
    frames = np.random.default_rng(0).integers(256, size=(3, 4, 1, 50, 50), dtype=np.uint8)
    return make_episodes(frames, np.zeros((3, 3), int))


EPISODES = {
    "pong": lambda: collect(data_job(), range(3)),
    "space_invaders": lambda: collect(data_job("space_invaders"), range(3)),
    "newest_first": lambda: walker(newest_first=True),
    "three_frames": lambda: walker(stack=3),
    "no_repeats": noise,
}


@pytest.fixture(scope="module", params=EPISODES)
def episodes(request):
    return EPISODES[request.param]()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("slots", "channels", "sizes"), [(1, 3, [1]), (5, 32, [7, 7, 12])])
@pytest.mark.parametrize("kind", ["small", "medium"])
def test_paths_agree(episodes, kind, slots, channels, sizes, training, float64):
    first = make_extractor(kind, episodes.observation_shape[0], channels, slots).train(training)
    with torch.no_grad():
        for tensor in (first.first.bias, first.second.bias, first.norm.running_mean):
            tensor.uniform_(-0.5, 0.5)
        first.norm.weight.normal_()
        first.norm.bias.normal_()
        first.norm.running_var.uniform_(0.5, 2)
    second = deepcopy(first)
    passes = [
        Index(torch.randint(len(episodes), (n,)), torch.randint(episodes.steps + 1, (n,)))
        for n in sizes
    ]

    dense = DenseObservations(episodes, CPU).maps(first, passes)
    shared = PatchObservations(episodes, CPU, kind).maps(second, passes)

    torch.testing.assert_close(shared, dense, rtol=0, atol=1e-10)
    torch.testing.assert_close(second.state_dict(), first.state_dict())
    direction = torch.randn_like(dense)
    theirs, ours = (gradient(*pair, direction) for pair in [(dense, first), (shared, second)])
    assert (ours - theirs).norm() / theirs.norm() < 1e-9


def gradient(maps, extractor, direction):
    parts = torch.autograd.grad(
        maps, list(extractor.parameters()), direction, materialize_grads=True
    )
    return torch.cat([part.flatten() for part in parts])


def test_one_pixel_tells_patches_apart():
    frames = np.zeros((300, 3, 50, 50), np.uint8)
    frames[299, 2, 22, 22] = 1
    index = index_patches(frames, GEOMETRIES["medium"])
    # Row and column 22 lie within 4 pixels of the cells 3, 4 and 5.
    assert len(index.patches) == 1 + 3 * 3
    assert not index.ids[:299].any()
    assert np.argwhere(index.ids[299].reshape(10, 10)).tolist() == [
        [row, column] for row in (3, 4, 5) for column in (3, 4, 5)
    ]


def test_only_distinct_patches_are_convolved(monkeypatch):
    convolved, conv2d = [], torch.nn.functional.conv2d
    monkeypatch.setattr(
        torch.nn.functional, "conv2d", lambda x, w, stride: convolved.append(len(x)) or conv2d(x, w)
    )
    blank = make_episodes(np.zeros((4, 3, 3, 50, 50), np.uint8), np.zeros((4, 1), int), stack=2)
    batch = Index.of_rows(torch.arange(8), 2)
    PatchObservations(blank, CPU, "medium").maps(make_extractor("medium", 6, 4, 1), [batch] * 3)
    assert convolved == [1, 1]


@pytest.mark.parametrize(
    ("asked", "device", "extractor", "used"),
    [
        ("auto", "cpu", "medium", "patches"),
        ("auto", "cuda", "medium", "dense"),
        ("dense", "cpu", "small", "dense"),
        ("patches", "cuda", "small", "patches"),
        ("patches", "cpu", "large", "dense"),
    ],
)
def test_choice_of_path(asked, device, extractor, used):
    assert resolve_compute(asked, torch.device(device), extractor) == used
