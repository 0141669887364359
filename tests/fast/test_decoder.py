"""The decoder's fast paths against its layers."""

from copy import deepcopy

import pytest
import torch

from contrastlab.fast.decoder import Decoder
from contrastlab.networks.architecture import Architecture
from contrastlab.networks.decoder import Decoder as PlainDecoder


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("slots", [1, 3])
def test_values_gradients_and_statistics_are_the_layers(slots, training, float64):
    plain = Decoder(Architecture(6, (50, 50), 4, 8, slots, 4, 4)).train(training)
    with torch.no_grad():
        for tensor in (*plain.parameters(), plain.pixels[1].running_mean):
            tensor.add_(torch.randn_like(tensor), alpha=0.3)
        # ReLUs that never switch.
        plain.pixels[0].weight[0, :, 0, :2] = torch.tensor([0.0, -0.0])
    fast, code = deepcopy(plain), torch.randn(5, slots, 4, requires_grad=True)
    direction = torch.randn(5, 6, 50, 50)

    found = []
    for decoder, logits in [(plain, PlainDecoder.forward(plain, code)), (fast, fast._fast(code))]:
        gradients = torch.autograd.grad(logits, [code, *decoder.parameters()], direction)
        found.append([logits, *gradients, *decoder.buffers()])
    torch.testing.assert_close(*found, rtol=1e-9, atol=1e-9)
