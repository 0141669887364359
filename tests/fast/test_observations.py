"""The paths that share what repeats, against their dense twin."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from contrastlab.data.atari.full import collect_full
from contrastlab.fast.cells import changes_of
from contrastlab.fast.observations import (
    DenseObservations,
    PatchObservations,
    WindowObservations,
    choose_path,
)
from contrastlab.training.batches import Index
from tests.samples import arithmetic, data_spec, make_episodes, make_extractor, noise, walker

CPU = torch.device("cpu")

EPISODES = {
    "pong": lambda: collect_full(data_spec(), range(3)),
    "space_invaders": lambda: collect_full(data_spec("space_invaders"), range(3)),
    "newest_first": lambda: walker(newest_first=True),
    "three_frames": lambda: walker(stack=3),
    "no_repeats": noise,
}


@pytest.fixture(scope="module", params=EPISODES)
def episodes(request):
    return EPISODES[request.param]()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("kind", "slots", "channels", "sizes"),
    [
        *((kind, 1, 3, [1]) for kind in ("small", "medium", "large")),
        *((kind, 5, 32, [7, 7, 12]) for kind in ("small", "medium")),
        ("large", 5, 8, [3, 3, 4]),
        ("large", 2, 3, [20]),  # some observations twice, which batch norm must count twice
    ],
)
def test_paths_agree(episodes, kind, slots, channels, sizes, training, float64):
    first = make_extractor(kind, episodes.observation_shape[0], channels, slots).train(training)
    with torch.no_grad():
        for name, tensor in first.state_dict().items():
            if name.endswith("running_var"):
                tensor.uniform_(0.5, 2)
            elif tensor.dim() == 1:  # biases, means, and gains of either sign
                tensor.normal_(std=0.5)
    second = deepcopy(first)
    passes = [
        Index(torch.randint(len(episodes), (n,)), torch.randint(episodes.steps + 1, (n,)))
        for n in sizes
    ]

    dense = DenseObservations(episodes, CPU).maps(first, passes)
    shared = choose_path(episodes, arithmetic("patches"), CPU, kind).maps(second, passes)

    torch.testing.assert_close(shared, dense, rtol=0, atol=1e-10)
    torch.testing.assert_close(second.state_dict(), first.state_dict())
    direction = torch.randn_like(dense)
    theirs, ours = (gradient(*pair, direction) for pair in [(dense, first), (shared, second)])
    assert (ours - theirs).norm() / theirs.norm() < 1e-9


def test_second_backward_pass_gives_the_same_gradient():
    episodes = walker()
    extractor = make_extractor("medium", episodes.observation_shape[0], 4, 2)
    path = choose_path(episodes, arithmetic("patches"), CPU, "medium")
    maps = path.maps(extractor, [Index.of_rows(torch.arange(8), episodes.steps)])
    direction = torch.randn_like(maps)
    first, second = (gradient(maps, extractor, direction) for _ in range(2))
    assert first.any()
    assert torch.equal(first, second)


def gradient(maps, extractor, direction):
    parts = torch.autograd.grad(
        maps, list(extractor.parameters()), direction, retain_graph=True, materialize_grads=True
    )
    return torch.cat([part.flatten() for part in parts])


def test_only_distinct_patches_are_convolved(monkeypatch):
    convolved = []

    def watched(patches, of_cells):
        convolved.append(len(of_cells))
        return changes_of(patches, of_cells)

    monkeypatch.setattr("contrastlab.fast.cells.changes_of", watched)
    blank = make_episodes(np.zeros((4, 3, 3, 50, 50), np.uint8), np.zeros((4, 1), int), stack=2)
    batch = Index.of_rows(torch.arange(8), 2)
    observations = choose_path(blank, arithmetic(), CPU, "medium")
    observations.maps(make_extractor("medium", 6, 4, 1), [batch] * 3)
    assert convolved == [1, 1]


@pytest.mark.parametrize(
    ("asked", "make", "device", "extractor", "used"),
    [
        (["auto"], walker, "cpu", "medium", PatchObservations),
        (["auto"], walker, "cpu", "large", WindowObservations),
        (["auto"], noise, "cpu", "medium", DenseObservations),
        (["auto"], noise, "cpu", "large", DenseObservations),
        (["patches"], noise, "cpu", "small", PatchObservations),
        (["dense"], walker, "cpu", "small", DenseObservations),
        (["patches"], walker, "meta", "medium", DenseObservations),
        (["auto", "bfloat16"], walker, "cpu", "medium", DenseObservations),
    ],
)
def test_choice_of_path(asked, make, device, extractor, used):
    assert type(choose_path(make(), arithmetic(*asked), torch.device(device), extractor)) is used
