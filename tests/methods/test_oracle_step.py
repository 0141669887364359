"""One training step, against what the authors' code computed."""

from itertools import product

import numpy as np
import pytest
import torch

from contrastlab.fast.observations import choose_path
from contrastlab.interface.bare_weights import layer_name, model_from_weights
from contrastlab.interface.transitions import Transitions
from contrastlab.methods.cswm import Sampled
from contrastlab.training.batches import Index
from tests.samples import ORACLE, arithmetic, make_episodes, run_spec

ROWS = 8


def group(oracle, prefix):
    large = "weights/obj_extractor.cnn4.weight" in oracle
    return {
        layer_name(name.removeprefix(prefix), large): torch.from_numpy(oracle[name])
        for name in oracle
        if name.startswith(prefix)
    }


def as_episodes(oracle, stack, action_count):
    """Episodes of two observations: current and next, and then each negative twice."""
    pairs = [(oracle["obs"], oracle["next_obs"]), (oracle["negative_obs"],) * 2]
    frames = np.concatenate([np.stack(pair, 1) for pair in pairs])
    # Split into frames, the second observation lies `stack` steps after the first.
    frames = frames.reshape(2 * ROWS, 2 * stack, -1, 50, 50)
    return make_episodes(
        frames,
        np.tile(oracle["action"][:, None], (2, stack)),
        stack=stack,
        action_count=action_count,
    )


@pytest.mark.parametrize(
    ("name", "compute", "stack"),
    [
        *product(["medium_1", "medium_3"], ["dense", "patches"], [1, 2]),
        *product(["small_5", "large_5"], ["dense", "patches"], [1]),
    ],
)
def test_step_matches_the_authors(name, compute, stack, monkeypatch):
    oracle = np.load(ORACLE / f"step_{name}.npz")
    model = model_from_weights(group(oracle, "weights/"), "the oracle").train()
    episodes = as_episodes(oracle, stack, model.architecture.action_count)
    monkeypatch.setattr(Index, "following", lambda index: Index(index.episode, index.step + stack))
    seen = {}

    class Watched(Sampled):
        def sample_negatives(self, batch, rng):
            return Index(rows + ROWS, first)

        def terms(self, code, predicted, *rest):
            seen.update(code=code, predicted_code=predicted)
            return super().terms(code, predicted, *rest)

    spec, cpu, rows = run_spec(compute="dense"), torch.device("cpu"), torch.arange(ROWS)
    data, first = Transitions(spec, episodes, cpu), torch.zeros_like(rows)
    method = Watched(spec, data)
    data.observations = choose_path(
        episodes, arithmetic(compute), cpu, model.architecture.extractor
    )
    method.model = model

    terms = method.loss(Index(rows, first), torch.Generator())
    loss = sum(terms.values())
    loss.backward()

    # Relative to the whole loss: the oracle's own small hinge term is 1e-5 off the float64 value.
    tolerance = 1e-5 * oracle["loss"].item()
    assert loss.item() == pytest.approx(oracle["loss"].item(), abs=tolerance)
    for name, term in terms.items():
        assert term.item() == pytest.approx(oracle[f"{name}_loss"].item(), abs=tolerance)
    for name in ("code", "predicted_code"):
        np.testing.assert_allclose(seen[name].detach(), oracle[name], atol=1e-4)

    expected = group(oracle, "grads/")
    found = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
    # Batch norm cancels the bias before it, so the patch path leaves it out of the graph.
    if compute == "patches" and model.architecture.extractor != "large":
        found["extractor.first.bias"] = torch.zeros_like(model.extractor.first.bias)
    assert found.keys() == expected.keys()
    ours, theirs = (torch.cat([g[name].flatten() for name in expected]) for g in (found, expected))
    assert (ours - theirs).norm() / theirs.norm() < 1e-4

    statistics = group(oracle, "after/")
    assert statistics.keys() == {key for key in model.state_dict() if "running" in key}
    for name, value in statistics.items():
        torch.testing.assert_close(model.state_dict()[name], value, rtol=1e-5, atol=1e-7)
