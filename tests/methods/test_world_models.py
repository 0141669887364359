from itertools import islice

import pytest
import torch

from contrastlab.evaluation.ranking import score_model
from contrastlab.interface.trainings import fit_model
from contrastlab.interface.transitions import Transitions
from contrastlab.methods.world_model_ae import Autoencoder
from contrastlab.training.batches import Index
from tests.samples import run_spec, untrained, walker

CPU = torch.device("cpu")
METHODS = ["cswm", "cswm_ta", "cswm_er", "cswm_many", "srn", "world_model_ae"]


BATCH = Index.of_rows(torch.arange(16), 10)


def train(spec, episodes, seed=0):
    return fit_model(spec, Transitions(spec, episodes, CPU), seed)


def plain(name):
    return untrained(run_spec(name, compute="dense"), walker())


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_seed_and_threads_decide_the_weights(method, threads):
    torch.set_num_threads(threads)
    job, episodes = run_spec(method, network={"channels": 32}, training={"epochs": 1}), walker()
    first, again, other = (train(job, episodes, seed)[0].state_dict() for seed in (0, 0, 1))
    torch.testing.assert_close(again, first, rtol=0, atol=0)
    assert not torch.equal(other["objects.0.weight"], first["objects.0.weight"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_both_paths_follow_the_same_losses(method, float64):
    curves = []
    for compute in ("patches", "dense"):
        _, stages = train(run_spec(method, compute=compute), walker(count=4))
        curves.append([point.value for point in next(iter(stages.values())).curve])
    assert curves[0] == pytest.approx(curves[1], rel=1e-6)


@pytest.mark.parametrize("method", ["cswm", "cswm_ta", "cswm_er"])
@pytest.mark.slow
def test_cswm_learns_to_predict_a_walker(method):
    job = run_spec(
        method, slots=1, network={"width": 64}, training={"epochs": 8, "learning_rate": 2e-3}
    )
    model, _ = train(job, walker(count=150))
    scores = score_model(model, [walker(count=100, seed=1)], [1], pool=100, forgive=False)
    scores = {score.key: score.value for score in scores}
    assert scores["described", "global", 1, "hits1"] > 40, "chance is 1"
    assert scores["described", "local", 1, "hits1"] > 40, "predicting no change earns about 0"


@pytest.mark.parametrize(("method", "passes"), [("cswm", 2), ("cswm_ta", 3), ("cswm_many", 3)])
def test_only_sampled_negatives_get_a_pass_of_their_own(method, passes):
    made = plain(method)
    made.loss(BATCH, torch.Generator())
    assert made.model.extractor.norm.num_batches_tracked == passes


@pytest.mark.parametrize("method", ["cswm_er", "world_model_ae", "cswm_nce"])
def test_bfloat16_is_close_and_keeps_float32_weights(method):
    (_, exact), (model, lowered) = (
        train(run_spec(method, compute="dense", precision=precision), walker(count=4))
        for precision in ("float32", "bfloat16")
    )
    first, second = (next(iter(stages.values())).epoch_losses[0] for stages in (exact, lowered))
    assert second != first
    assert second == pytest.approx(first, rel=0.05)
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}


def test_autoencoder_learns_its_transition_on_frozen_codes(monkeypatch):
    job = run_spec("world_model_ae", training={"epochs": 4, "learning_rate": 3e-3})
    model, stages = train(job, walker())
    assert list(stages) == ["reconstruction", "transition"]
    for stage in stages.values():
        assert stage.epoch_losses[-1] < 0.9 * stage.epoch_losses[0]
    assert model.objects[-1].out_features == 32

    stages = Autoencoder.stages
    monkeypatch.setattr(Autoencoder, "stages", lambda *arguments: islice(stages(*arguments), 1))
    halfway, _ = train(job, walker())
    for name, tensor in halfway.state_dict().items():
        assert torch.equal(model.state_dict()[name], tensor) != name.startswith("transition."), name


def test_many_negatives_average_every_rows_hinge_against_every_negative(monkeypatch):
    method = plain("cswm_many")
    batch, sampled = Index.of_rows(torch.arange(4), 10), Index.of_rows(torch.arange(50, 54), 10)
    column = Index(*(numbers[:, None] for numbers in sampled))
    monkeypatch.setattr(method, "sample_negatives", lambda *_: column)
    codes, others = method.encode(batch, sampled)
    hinges = [max(0, 1 - 2 * (a - b).square().sum().item() / 3) for a in codes for b in others]
    assert method.loss(batch, None)["negative"].item() == pytest.approx(sum(hinges) / 16)


def test_many_negatives_are_uniform_over_the_states_that_have_an_action():
    method = plain("cswm_many")
    method.negatives = 60_000
    episode, step = method.sample_negatives(BATCH, torch.Generator().manual_seed(0))
    assert ((10 * episode + step).flatten().bincount() - 500).abs().max() < 90
