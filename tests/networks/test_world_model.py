import copy
import math

import pytest
import torch

from contrastlab.networks.architecture import Architecture
from contrastlab.networks.world_model import LargeExtractor, Transition, TwoLayerExtractor
from tests.samples import make_extractor


@pytest.mark.parametrize("slots", [2, 5, 7])
def test_transition_is_the_sum_over_every_other_slot(slots):
    transition = Transition(Architecture(3, slots=slots, slot_size=4, action_count=6, width=16))
    code, action = torch.randn(3, slots, 4), torch.tensor([0, 5, 2])
    predicted = transition(code, action)
    for row, z in enumerate(code):
        for i in range(slots):
            edges = sum(transition.edge(torch.cat([z[i], z[j]])) for j in range(slots) if j != i)
            change = transition.node(torch.cat([z[i], torch.eye(6)[action[row]], edges]))
            torch.testing.assert_close(predicted[row, i], z[i] + change)


def test_convolutions_start_xavier_uniform_with_zero_bias():
    extractor = make_extractor("medium", 6, 32, 3)
    for layer, fans in [(extractor.first, (6 + 32) * 81), (extractor.second, (32 + 3) * 25)]:
        assert layer.weight.abs().max().item() == pytest.approx(math.sqrt(6 / fans), rel=0.01)
        assert not layer.bias.any()


@pytest.mark.parametrize(
    "make", [lambda: TwoLayerExtractor("medium", 6, 8, 3), lambda: LargeExtractor(6, 8, 3)]
)
def test_bfloat16_leaves_out_the_bias_and_keeps_maps_and_running_statistics(make):
    exact, pixels = make(), torch.rand(8, 6, 50, 50)
    first = next(layer for layer in exact.modules() if isinstance(layer, torch.nn.Conv2d))
    torch.nn.init.constant_(first.bias, 3)
    lowered = copy.deepcopy(exact)
    with torch.autocast("cpu", torch.bfloat16):
        maps = lowered(pixels)
    maps.sum().backward()
    torch.testing.assert_close(maps.float(), exact(pixels), atol=0.02, rtol=0)
    torch.testing.assert_close(lowered.state_dict(), exact.state_dict(), atol=0.005, rtol=0)
    weight, bias, *_ = lowered.parameters()
    assert (weight.grad.shape, bias.grad) == (first.weight.shape, None)
