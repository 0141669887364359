"""Every kind of training step, with meta tensors standing in for a GPU's.

A meta tensor cannot be read, so a step that would wait for a GPU fails here.
"""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from contrastlab.config.games import labelled_games
from contrastlab.config.methods import ENCODER_NAMES
from contrastlab.evaluation.classifiers import ProbeTask
from contrastlab.evaluation.decoding import fit_decoder
from contrastlab.evaluation.probes import fit_probes
from contrastlab.evaluation.supervised import fit_supervised
from contrastlab.jobs.specs import DecoderSpec, SupervisedSpec
from contrastlab.methods.cswm.networks import Architecture, WorldModel
from contrastlab.methods.encoder import Frames, fit_encoder
from contrastlab.methods.world_model import fit_world_model, transitions_of
from contrastlab.training.batches import FrameSampler
from contrastlab.training.loop import optimize
from contrastlab.training.soap import SOAP
from contrastlab.training.state import TrainState
from tests.samples import encoder_spec, first_spec, run_spec, walker

META = torch.device("meta")
FRAMES = torch.zeros(40, 1, 210, 160, dtype=torch.uint8)
POOL = FrameSampler.by_episode([range(40)], 1, 1)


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

    def one_step(stage):
        learners, epochs = stage.learners, stage.epochs
        batch = next(iter(epochs.draw()))
        with NothingOnTheCpu():
            TrainState(1000, learners, epochs.rngs).add(optimize(learners, stage.loss(batch)))
        for learner in learners:
            assert all(parameter.grad.is_meta for parameter in learner.module.parameters())
            assert isinstance(learner.optimizer, SOAP) or learner.optimizer.defaults["fused"]
            modules.append(learner.module)

    monkeypatch.setattr("contrastlab.methods.base.train_stage", one_step)
    # Fused Adam refuses meta tensors.
    monkeypatch.setattr(torch.optim.Adam, "step", lambda _: None)
    monkeypatch.setattr(torch, "Generator", DeviceGenerator)
    monkeypatch.setattr("contrastlab.methods.encoder.Generator", DeviceGenerator)
    return modules


@pytest.mark.parametrize("extractor", ["medium", "large"])
@pytest.mark.parametrize("method", ["cswm", "cswm_ta", "cswm_er", "cswm_many", "srn", "cswm_nce"])
def test_cswm(method, extractor, trained):
    job, episodes = run_spec(method, slots=2).model_copy(update={"extractor": extractor}), walker()
    model, _ = fit_world_model(job, transitions_of(job, episodes, META), 0)
    assert trained == [model]


def test_autoencoder(trained):
    job, episodes = run_spec("world_model_ae"), walker()
    model, _ = fit_world_model(job, transitions_of(job, episodes, META), 0)
    assert trained[1:] == [model.transition]


def test_decoder(trained):
    job, episodes = run_spec(), walker()
    model = WorldModel(Architecture.of(job, episodes)).to(META)
    decoding = DecoderSpec(training=job.training, arithmetic=job.arithmetic)
    assert trained == [fit_decoder(decoding, model, episodes, 0)[0]]


@pytest.mark.parametrize("method", [*ENCODER_NAMES, "bvsdim_gl_0.70", "bvsdim_noise_gl_ll_0.80"])
def test_pretraining(method, trained):
    encoder, _ = fit_encoder(encoder_spec(method), Frames(FRAMES, *[[range(40)]] * 2, META), 0)
    assert [model.encoder for model in trained] == [encoder]


def test_probes_and_supervision(trained):
    job, variables = first_spec(SupervisedSpec), labelled_games()["pong"]

    def task(count):
        return ProbeTask(
            variables[:count], torch.zeros(40, count, dtype=torch.long), {"train": POOL}
        )

    fit_probes(task(3), torch.zeros(40, 256, device=META), job.training, 0)
    fit_supervised(job, task(1), FRAMES, 0, META)
    assert len(trained) == 3 + 1
