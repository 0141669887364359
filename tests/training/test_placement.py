"""Every kind of training step, with meta tensors standing in for a GPU's.

A meta tensor cannot be read, so a step that would wait for a GPU fails here.
"""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from contrastlab.config.games import labelled_games
from contrastlab.config.methods import recipe
from contrastlab.cswm.autoencoder import train_autoencoder
from contrastlab.cswm.contrastive import train_cswm
from contrastlab.cswm.decoding import train_decoder
from contrastlab.cswm.observations import prepare
from contrastlab.infomax.classifier import ProbeTask
from contrastlab.infomax.pretraining import pretrain
from contrastlab.infomax.probe import probe
from contrastlab.infomax.supervised import supervise
from contrastlab.methods.cswm.networks import Architecture, WorldModel
from contrastlab.settings.jobs import DecoderSpec
from contrastlab.training.batches import FramePool
from contrastlab.training.loop import _step
from contrastlab.training.state import TrainState
from tests.samples import bvsdim, run_job, walker

META = torch.device("meta")
FRAMES = torch.zeros(40, 1, 210, 160, dtype=torch.uint8)
POOL = FramePool.by_episode([range(40)], 1, 1)


class DeviceGenerator(torch.Generator):
    """PyTorch has no generator for meta tensors, and any serves them."""

    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.claimed = torch.device(device)

    @property
    def device(self):
        return self.claimed


class NothingOnTheCpu(TorchDispatchMode):
    """A GPU would take indices or copies from the CPU, and wait for them."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        tensors = [t for t in tree_leaves([args, kwargs, result]) if isinstance(t, torch.Tensor)]
        assert all(t.is_meta or t.dim() == 0 for t in tensors), operation
        return result


@pytest.fixture(autouse=True)
def trained(monkeypatch):
    """Cuts each training to one watched step, and lists the modules that it reached."""
    modules = []

    def one_step(learners, objective, epochs, *_):
        batch = next(iter(epochs.draw()))
        with NothingOnTheCpu():
            TrainState(1000, learners, epochs.rngs).add(_step(learners, objective(batch)))
        for learner in learners:
            assert all(parameter.grad.is_meta for parameter in learner.module.parameters())
            assert learner.optimizer.defaults["fused"]
            modules.append(learner.module)

    for module in ("training.loop", "infomax.pretraining", "infomax.classifier"):
        monkeypatch.setattr(f"contrastlab.{module}.train", one_step)
    # Fused Adam refuses meta tensors.
    monkeypatch.setattr(torch.optim.Adam, "step", lambda _: None)
    monkeypatch.setattr(torch, "Generator", DeviceGenerator)
    monkeypatch.setattr("contrastlab.infomax.pretraining.Generator", DeviceGenerator)
    return modules


@pytest.mark.parametrize("extractor", ["medium", "large"])
@pytest.mark.parametrize("method", ["cswm", "cswm_ta", "cswm_er", "cswm_many", "srn"])
def test_cswm(method, extractor, trained):
    job, episodes = run_job(method, slots=2).model_copy(update={"extractor": extractor}), walker()
    model, _ = train_cswm(
        job, episodes, prepare(episodes, job.arithmetic, META, extractor), 0, META
    )
    assert trained == [model]


def test_autoencoder(trained):
    job, episodes = run_job("world_model_ae"), walker()
    observations = prepare(episodes, job.arithmetic, META, job.extractor)
    model, _ = train_autoencoder(job, episodes, observations, 0, META)
    assert trained[1:] == [model.transition]


def test_decoder(trained):
    job, episodes = run_job(), walker()
    model = WorldModel(Architecture.of(job, episodes)).to(META)
    decoding = DecoderSpec(training=job.training, arithmetic=job.arithmetic)
    assert trained == [train_decoder(model, episodes, decoding, 0)[0]]


@pytest.mark.parametrize(
    "method",
    [
        "stdim_c",
        "stdim_r",
        "amdim",
        "bvsdim_consecutive",
        "bvsdim_gl_0.70",
        "bvsdim_noise_gl_ll_0.80",
    ],
)
def test_pretraining(method, trained):
    job = next(iter(bvsdim().plan.encoders.values())).model_copy(update={"recipe": recipe(method)})
    encoder, _ = pretrain(job, FRAMES, POOL, POOL, 0, META)
    assert [model.encoder for model in trained] == [encoder]


def test_probes_and_supervision(trained):
    job, variables = next(iter(bvsdim().plan.supervised.values())), labelled_games()["pong"]

    def task(count):
        return ProbeTask(
            variables[:count], torch.zeros(40, count, dtype=torch.long), {"train": POOL}
        )

    probe(task(3), torch.zeros(40, 256, device=META), job.training, 0)
    supervise(task(1), FRAMES, job, 0, META)
    assert len(trained) == 3 + 1
