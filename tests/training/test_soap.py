"""SOAP against its definition, and against Adam."""

from itertools import pairwise

import pytest
import torch

from contrastlab.training import soap
from contrastlab.training.soap import SOAP


def stepped(optimizer, start, gradients):
    weight = start.clone().requires_grad_()
    stepper = optimizer([weight])
    for weight.grad in gradients:
        stepper.step()
    return weight.detach()


def ours(parameters):
    return SOAP(parameters, 0.1)


def test_steps_follow_the_definition(float64):
    gradients = torch.randn(45, 3, 3, generator=torch.Generator().manual_seed(0))
    weight, mean, square, left, right = torch.zeros(5, 3, 3)
    for step, (earlier, gradient) in enumerate(pairwise(gradients), 1):
        left = 0.99 * left + 0.01 * earlier @ earlier.T
        right = 0.99 * right + 0.01 * earlier.T @ earlier
        if step in (1, 21, 41):
            u, v = (torch.linalg.svd(side).U for side in (left, right))
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.99 * square + 0.01 * (u.T @ gradient @ v) ** 2
        adam = (u.T @ mean @ v) / (1 - 0.9**step) / ((square / (1 - 0.99**step)).sqrt() + 1e-8)
        weight = weight - 0.1 * u @ adam @ v.T
    assert torch.allclose(stepped(ours, torch.zeros(3, 3), gradients), weight, atol=1e-5)


@pytest.mark.parametrize("shape", [(5,), (4, 2, 3)])
def test_what_is_not_rotated_gets_adam(shape, monkeypatch):
    monkeypatch.setattr(soap, "MAX_SIDE", 3)
    start, *gradients = torch.randn(8, *shape, generator=torch.Generator().manual_seed(0))
    adam = stepped(lambda p: torch.optim.Adam(p, 0.1, betas=(0.9, 0.99)), start, gradients[1:])
    assert torch.allclose(stepped(ours, start, gradients), adam, atol=1e-5)


def test_a_gradient_that_is_not_finite_reaches_the_weights():
    assert stepped(ours, torch.zeros(2, 2), torch.full((2, 2, 2), torch.nan)).isnan().all()


def test_a_change_in_the_last_bit_hardly_moves_the_first_update():
    gradients = torch.randn(2, 16, 16, generator=torch.Generator().manual_seed(0))
    nudged = gradients.nextafter(torch.ones(()))
    first, second = (stepped(ours, torch.zeros(16, 16), one) for one in (gradients, nudged))
    assert 0 < (first - second).norm() / first.norm() < 1e-3
