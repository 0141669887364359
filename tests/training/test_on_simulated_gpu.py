"""Every method on the simulated GPU of tests/simulated_gpu.py, which says what it cannot show."""

import io
import signal
from contextlib import contextmanager, nullcontext
from functools import partial
from math import inf
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

import contrastlab as cl
from contrastlab.benchmark.gpu_methods import TRAININGS, check_method, each_step, tiny_settings
from contrastlab.benchmark.measure import LIMITS
from contrastlab.cli import main
from contrastlab.interface.trainings import fit_model
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs.runs import gpu_step_mb
from contrastlab.storage.checkpoints import Checkpoint, Interrupted, checkpointing
from tests.samples import run_spec, walker
from tests.simulated_gpu import CUDA, simulated_gpu

pytestmark = pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")

TINY = {"preset": "smoke", "device": "cuda", "training": {"epochs": 1, "batch_size": 10}}
# A step's kernel launches may fall, and must not rise.
LAUNCHES = {"cswm": 149, "cswm_er": 161, "srn": 510, "cswm_nce": 1008, "stdim_c": 69}
LAUNCHES |= {"bvsdim_gl_ll_0.80": 85, "probes": 19}


@pytest.fixture
def card():
    with simulated_gpu() as simulated:
        yield simulated


@pytest.mark.parametrize(
    "mistake",
    [
        lambda gpu: gpu + torch.ones(3),
        lambda gpu: torch.ones(3)[gpu.long()],
        lambda gpu: gpu.numpy(),
        lambda gpu: torch.rand(3, device=CUDA, generator=torch.Generator()),
        lambda gpu: torch.rand(3, generator=torch.Generator(CUDA)),
        lambda gpu: torch.nn.Linear(3, 1)(gpu),
    ],
)
def test_simulation_refuses_what_cuda_refuses(mistake, card):
    with pytest.raises((RuntimeError, TypeError), match=r"same device|numpy|generator"):
        mistake(torch.ones(3, device=CUDA))


def test_simulation_counts_launches_and_waits(card):
    x = torch.ones(3, device=CUDA, requires_grad=True)
    (x * 2).view(1, 3).sum().backward()
    assert (x.grad.is_cuda, card.launches.total(), card.waits.total()) == (True, 5, 0)
    torch.ones(3).pin_memory().to(CUDA, non_blocking=True)
    assert not card.waits
    _ = x.sum().item(), x.cpu(), x[x > 0], x[[0, 1]], torch.ones(3).to(CUDA), x.tolist()
    assert card.waits.total() == 6


@pytest.mark.parametrize("method", TRAININGS)
def test_method_trains_resumes_and_scores_without_waiting(method, card):
    check = check_method(method, CUDA)
    assert (check.error, check.resumed, check.waits, check.passed) == (None, 0, 0, True)
    assert (check.against_cpu or 0) < 1e-6


@pytest.mark.parametrize("method", ["cswm_nce", "centre_prediction"])
def test_check_has_room_for_rounding_that_differs_between_runs(method, card):
    rng = torch.Generator().manual_seed(0)

    def add_noise(optimizer, *_):
        for grad in (p.grad for p in optimizer.param_groups[0]["params"] if p.grad is not None):
            noise = torch.randn(grad.shape, generator=rng).to(grad.device)
            grad += 1e-7 * grad.square().mean().sqrt() * noise

    with register_optimizer_step_pre_hook(add_noise):
        check = check_method(method, CUDA)
    assert check.error is None
    assert 0 < check.resumed < LIMITS["float32"]["gradient"] / 4


@pytest.mark.parametrize("method", LAUNCHES)
def test_launches_in_a_step(method, card):
    counts = []

    @contextmanager
    def counting():
        before = card.launches.total()
        yield
        counts.append(card.launches.total() - before)
        if len(counts) == (5 if method == "cswm_nce" else 2):  # the first ones set things up
            raise InterruptedError

    with each_step(counting), pytest.raises(InterruptedError):
        TRAININGS[method](tiny_settings(), CUDA)
    assert counts[-1] <= LAUNCHES[method]


def train(job, card_memory=10**9):
    with simulated_gpu(card_memory):
        model, _ = fit_model(job, Transitions(job, walker(count=20), CUDA), 0)
        return torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu()


@contextmanager
def stopping():
    yield
    signal.raise_signal(signal.SIGTERM)


def test_training_resumes_on_a_card_that_its_data_does_not_fit(tmp_path, caplog):
    caplog.set_level("INFO")
    job, path = run_spec("cswm_er", training={"epochs": 1}), tmp_path / "train.checkpoint"
    with pytest.raises(Interrupted), checkpointing(path, inf), each_step(stopping):
        train(job)
    with checkpointing(path, inf), pytest.MonkeyPatch.context() as patch:
        patch.setattr("contrastlab.training.device.DATA_SHARE", 0)
        resumed = train(job)
    assert "does not fit" in caplog.text
    assert torch.equal(resumed, train(job))


def test_checkpoint_with_a_generator_on_the_gpu_as_release_1c0e7d4_wrote_resumes(tmp_path):
    job, path = run_spec("cswm_er", training={"epochs": 1}), tmp_path / "train.checkpoint"
    with pytest.raises(Interrupted), checkpointing(path, inf), each_step(stopping):
        train(job)
    checkpoint = Checkpoint(path, inf)
    state = torch.load(io.BytesIO(checkpoint.stages["stage1"]))
    state |= {"devices": "cuda/cuda", "rngs": [torch.arange(16, dtype=torch.uint8)]}
    torch.save(state, content := io.BytesIO())
    checkpoint.stages["stage1"] = content.getvalue()
    checkpoint.save()
    steps = []
    with checkpointing(path, inf), each_step(lambda: nullcontext(steps.append(1))):
        train(job)
    assert len(steps) == 7 - 1


def test_full_card_says_what_to_change():
    with pytest.raises(cl.ContrastlabError, match="ran out of memory: set jobs_per_gpu=1"):
        train(run_spec("cswm_er"), card_memory=8 * 10**6)


@pytest.mark.parametrize(
    ("method", "extractor"),
    [("cswm_er", "medium"), ("cswm_er", "large"), ("cswm_many", "medium"), ("cswm_nce", "medium"),
     ("world_model_ae", "medium")],
)  # fmt: skip
def test_planned_memory_covers_a_step_closely(method, extractor, card):
    network = {"channels": 32}
    job = run_spec(method, slots=2, network=network, cswm_nce={"network": network})
    job = job.model_copy(update={"extractor": extractor})
    data = Transitions(job, walker(), CUDA)
    data.choose_path()
    held = card.used
    with each_step(ending), pytest.raises(InterruptedError):
        fit_model(job, data, 0)
    assert 0.5 < (card.peak - held) / 1e6 / gpu_step_mb(job) <= 1


@contextmanager
def ending():
    yield
    raise InterruptedError


def test_sampler_is_checked(card):
    with pytest.raises(cl.ContrastlabError, match="episode must lie from 0 to 11"):
        cl.train(walker(), lambda batch, shape, rng: (batch.episode + 12, batch.step), **TINY)


def test_miner_is_checked(card):
    with pytest.raises(cl.ContrastlabError, match="rows from 0 to 9"):
        cl.train(walker(), miner=lambda code, states, rng: states.step + 10, **TINY)


class Noisy(cl.WorldModelMethod):
    def loss(self, batch, rng):
        code, other = self.encode(batch, cl.time_aligned(batch, self.data.shape, rng))
        noise = torch.randn(code.shape, generator=rng, device=rng.device)
        predicted = self.predict(torch.dropout(code, 0.5, True) + noise, self.data.actions(batch))
        return {"loss": (predicted - other).square().mean() + batch.step.float().mean()}


def test_whole_method_draws_on_the_gpu_and_resumes(card, tmp_path):
    def weights():
        return cl.train(walker(count=3), Noisy, **TINY).transition.node[0].weight

    with pytest.raises(Interrupted), checkpointing(tmp_path / "c", inf), each_step(stopping):
        weights()
    with checkpointing(tmp_path / "c", inf):
        resumed = weights()
    assert torch.equal(resumed, weights())


@pytest.mark.slow
def test_check_gpu_prints_a_block_and_names_what_failed(card, capsys, monkeypatch):
    def in_this_process(function, *arguments):
        return SimpleNamespace(result=partial(function, *arguments))

    here = partial(nullcontext, SimpleNamespace(submit=in_this_process))
    for module in ("cli.bench", "benchmark.measure"):
        monkeypatch.setattr(f"contrastlab.{module}.fresh_process", here)
    monkeypatch.setattr("contrastlab.benchmark.work.WARM_UP_STEPS", 1)
    monkeypatch.setattr("contrastlab.benchmark.worker.PRODUCT_SIZE", 8)
    trainings = {"probes": TRAININGS["probes"], "broken": lambda *_: torch.ones(1).cuda().numpy()}
    only = ["--only", "cswm/shapes_immovable", "bvsdim/pong_skip4", "--repeats", "1"]
    with mock.patch.dict(TRAININGS, trainings, clear=True):
        assert main(["check-gpu", *only, "--config", "preset=smoke"]) == 1
    out, err = capsys.readouterr()
    assert err.endswith("the check failed for broken\n")
    block = out.split("```")[1]
    assert (block.count("passed"), block.count("FAILED TypeError")) == (6, 1)
    assert "Use precision=" in block
    assert "Simulated GPU" in block

    on_cpu = ["--only", "cswm/shapes_immovable", "--repeats", "1", "--config", "preset=smoke"]
    with mock.patch.dict(TRAININGS, clear=True):
        assert main(["check-gpu", *on_cpu, "device=cpu"]) == 0
    assert "paste this block" in capsys.readouterr().out
