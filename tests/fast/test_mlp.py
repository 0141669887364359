"""The MLPs' fast path against the modules themselves."""

import pytest
import torch

from contrastlab.fast.mlp import fast_code, fast_transition
from contrastlab.fast.world_model import FastWorldModel
from contrastlab.networks.architecture import Architecture

BIASES = {"mixed": [0], "off": [-50], "on": [50], "of each kind": [-50, 0, 50, 50]}


@pytest.mark.parametrize("units", BIASES)
@pytest.mark.parametrize(("slots", "extractor"), [(1, "medium"), (3, "medium"), (5, "small")])
def test_values_and_gradients_are_the_modules(slots, extractor, units, float64):
    model = FastWorldModel(
        Architecture(
            3, (50, 50), 2, 256, slots, 4, 20, objects=5 * (slots == 5), extractor=extractor
        )
    )
    with torch.no_grad():
        for layers in filter(None, (model.objects, model.transition.node, model.transition.edge)):
            for bias in (layers[0].bias, layers[3].bias):
                bias.view(-1, len(BIASES[units])).add_(torch.tensor(BIASES[units]))
    side = 10 if extractor == "medium" else 5
    maps, action = torch.rand(9, slots, side, side, requires_grad=True), torch.randint(20, (9,))

    plain = model.transition(model.code(maps), action)
    short = fast_transition(model.transition, fast_code(model, maps), action)

    torch.testing.assert_close(short, plain, rtol=1e-9, atol=1e-9)
    inputs, direction = [maps, *model.parameters()], torch.randn_like(plain)
    ours, theirs = (
        torch.autograd.grad(result, inputs, direction, materialize_grads=True)
        for result in (short, plain)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-8, atol=1e-9)
