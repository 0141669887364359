"""LeWM's, PLDM's and the inverse loss, against slow versions written from their definitions."""

from itertools import permutations, product
from math import cos, exp, log, sin, sqrt
from statistics import covariance, fmean, variance

import numpy as np
import pytest
import torch

import contrastlab as cl
from contrastlab.config.methods import method_named
from contrastlab.interface.trainings import build_method
from contrastlab.jobs.datasets import default_dataset
from contrastlab.jobs.runs import run_spec
from tests.samples import build_of, walker

CLIPS = 3


def built(name, **options):
    settings = build_of(cswm_nce={"slot_size": 2}).settings
    dataset = default_dataset(settings, "custom", {"train": ""})
    spec = run_spec(settings, dataset, method_named(name).with_options(**options), 2)
    torch.manual_seed(0)
    return build_method(spec, cl.Transitions(spec, walker(), torch.device("cpu")))


def terms_of(name, **options):
    """Returns the method, its terms, and its clips as z[t, b, d], actions and predictions."""
    method, batch = built(name, **options), cl.Index(torch.arange(CLIPS), torch.zeros(CLIPS).long())
    with torch.no_grad():
        for weight in method.model.transition.parameters():
            weight.normal_(std=0.3)
        terms = method.loss(batch, torch.Generator().manual_seed(5))
        states = batch.window(method.window)
        z = method.encode(states)[0].transpose(0, 1)
        actions = method.data.actions(batch.window(method.window - 1)).T
        predicted = torch.stack([*map(method.model.transition, z, actions)])
    numbers = {name: term.item() for name, term in terms.items()}
    return method, numbers, z.flatten(2).numpy(), actions, predicted.flatten(2).numpy()


def mse(a, b):
    return fmean((x - y) ** 2 for x, y in zip(a.ravel(), b.ravel(), strict=True))


def guessing(method, z, actions):
    errors = []
    for t, b in np.ndindex(actions.shape):
        logits = method.guess_action(torch.tensor([*z[t, b], *z[t + 1, b]])).tolist()
        errors.append(log(sum(map(exp, logits))) - logits[actions[t, b]])
    return fmean(errors)


def test_lewm(float64):
    _, found, z, _, predicted = terms_of("lewm", directions=7, weight=0.5)
    drawn = torch.randn(z.shape[2], 7, generator=torch.Generator().manual_seed(5)).numpy()
    statistics = []
    for codes, u in product(z, drawn.T):
        x, total = codes @ u / np.linalg.norm(u), 0
        for k in range(17):
            s, w = 3 * k / 16, 3 / 16 if k in (0, 16) else 3 / 8
            g = exp(-(s**2) / 2)
            total += w * g * ((fmean(map(cos, s * x)) - g) ** 2 + fmean(map(sin, s * x)) ** 2)
        statistics.append(CLIPS * total)
    expected = {"prediction": mse(predicted, z[1:]), "sigreg": 0.5 * fmean(statistics)}
    assert found == pytest.approx(expected)


def test_pldm(float64):
    method, found, z, actions, predicted = terms_of("pldm", inverse=3)
    steps, clips, size = map(range, z.shape)
    centred = z - z.mean(1, keepdims=True)

    def short_of_one(series):
        return fmean(max(0, 1 - sqrt(variance(one.tolist()) + 1e-4)) for one in series)

    pairs = [*permutations(size, 2)]
    off_diagonal = (covariance(z[t, :, i], z[t, :, j]) ** 2 for t in steps for i, j in pairs)
    assert found == pytest.approx(
        {
            "prediction": mse(predicted, z[1:]),
            "variance": 18 * short_of_one(z[t, :, d] for t in steps for d in size),
            "covariance": 12 * fmean(off_diagonal),
            "time_variance": 0.7 * short_of_one(centred[:, b, d] for b in clips for d in size),
            "smoothness": 0.2 * mse(z[:-1], z[1:]),
            "inverse": 3 * guessing(method, z, actions),
        }
    )


def test_inverse_dynamics(float64):
    method, found, z, actions, predicted = terms_of("inverse_dynamics", weight=2)
    expected = {"prediction": mse(predicted, z[1:]), "inverse": 2 * guessing(method, z, actions)}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", ["lewm", "pldm", "inverse_dynamics"])
def test_each_has_the_networks_and_the_budget_of_our_recipe(name):
    ours, other = built("cswm_nce"), built(name)
    torch.testing.assert_close(other.model.state_dict(), ours.model.state_dict())
    for key in "updates", "batch_episodes", "window", "learning_rate", "uses_soap":
        assert getattr(other, key) == getattr(ours, key)
