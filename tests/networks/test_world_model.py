import math

import pytest
import torch

from contrastlab.networks.architecture import Architecture
from contrastlab.networks.world_model import Transition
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
