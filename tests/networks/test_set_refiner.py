from itertools import pairwise

import numpy as np
import pytest
import torch

from contrastlab.interface.model_files import load_model, save_model
from contrastlab.networks.set_refiner import FSPool, Refiner
from tests.methods.test_world_models import BATCH
from tests.samples import plan, run_spec, untrained, walker


def refiner(width=32, **changes):
    settings = plan("paper").settings.set_refiner.model_copy(update=changes)
    torch.manual_seed(0)
    return Refiner(inputs=20, slot_size=4, width=width, **dict(settings)).double()


def inner_loss(network, slots, maps):
    encoding = network.pool(network.element(slots) / slots.shape[1])
    return (encoding - network.summary(maps.flatten(1))).square().sum()


def inputs(batch=6):
    return torch.randn(batch, 5, 4).double(), torch.rand(batch, 5, 2, 2).double()


@pytest.mark.parametrize("elements", [1, 2, 4, 30])
def test_pool_weights_sorted_values_by_a_piecewise_linear_function(elements):
    pool, values = FSPool(features=3), torch.randn(2, elements, 3)
    places = np.arange(elements) / max(elements - 1, 1)
    weights = [np.interp(places, np.linspace(0, 1, 21), knots) for knots in pool.knots.detach().T]
    expected = (-np.sort(-values.numpy(), axis=1) * np.transpose(weights)).sum(1)
    np.testing.assert_allclose(pool(values).detach(), expected, atol=1e-4)


def test_inner_loss_falls_at_every_step():
    guess, maps = inputs()
    losses = []
    for steps in range(6):
        network = refiner(width=512, steps=steps)
        losses.append(inner_loss(network, network(guess, maps), maps))
    assert all(later < earlier for earlier, later in pairwise(losses))


def test_descent_is_sgd_with_momentum():
    network, (guess, maps) = refiner(), inputs()
    slots = guess.clone().requires_grad_()
    optimizer = torch.optim.SGD([slots], lr=0.1, momentum=0.5)
    for _ in range(5):
        optimizer.zero_grad()
        inner_loss(network, slots, maps).backward()
        optimizer.step()
    torch.testing.assert_close(network(guess, maps), slots)


def test_order_of_elements_carries_through():
    network, (guess, maps), order = refiner(), inputs(), [3, 0, 4, 1, 2]
    torch.testing.assert_close(network(guess[:, order], maps), network(guess, maps)[:, order])


def test_refines_at_test_time_and_row_by_row():
    network, (guess, maps) = refiner(), inputs()
    with torch.no_grad():
        alone = network.eval()(guess[:1], maps[:1])
    torch.testing.assert_close(alone, network.train()(guess, maps)[:1])
    assert not torch.allclose(alone, guess[:1])


def test_gradients_through_the_descent_pass_a_numerical_check():
    network = refiner(width=5, summary_size=3)
    names = [name for name, _ in network.named_parameters()]

    def refine(guess, maps, *values):
        parameters = dict(zip(names, values, strict=True))
        return torch.func.functional_call(network, parameters, (guess, maps))

    arguments = [x.detach().requires_grad_() for x in (*inputs(2), *network.parameters())]
    assert torch.autograd.gradcheck(refine, arguments)


def test_every_parameter_gets_a_gradient():
    method = untrained(run_spec("srn", compute="dense"), walker())
    sum(method.loss(BATCH, torch.Generator()).values()).backward()
    idle = [
        name for name, p in method.model.named_parameters() if p.grad is None or not p.grad.any()
    ]
    assert set(idle) <= {"extractor.first.bias"}, "batch norm cancels that one"


def test_model_file_keeps_the_descent(tmp_path):
    job = run_spec("srn", set_refiner={"steps": 2, "rate": 0.3, "momentum": 0.1, "summary_size": 7})
    model = untrained(job, walker()).model
    save_model(tmp_path / "model.pt", model)
    loaded, maps = load_model(tmp_path / "model.pt"), torch.rand(2, 3, 10, 10)
    assert loaded.architecture == model.architecture
    assert torch.equal(loaded.code(maps), model.code(maps))
