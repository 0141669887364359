"""What a whole method can define: windows, its optimiser, a hook, logged values and sizes."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import contrastlab as cl
from contrastlab.storage.checkpoints import Interrupted, checkpointing
from tests.api.test_library import TINY, same_weights
from tests.samples import walker
from tests.training.test_resume import NEVER, at_step, terminate


class Oldest(nn.Module):
    def __init__(self, architecture):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(()))

    def forward(self, codes, actions):
        assert codes.shape[:2] == actions.shape
        return self.gain * codes[:, 0] + 1


class Hooked(cl.WorldModelMethod):
    window, updates, native_frames = 4, 6, True

    def __init__(self, spec, data):
        super().__init__(spec, data, slots=2)
        self.set_transition(Oldest, history=3)
        self.count = 0

    def optimizer(self, steps):
        self.used = torch.optim.SGD(self.parameters(), 0.06)
        return self.used, torch.optim.lr_scheduler.LinearLR(self.used, 1, 0, steps)

    def loss(self, batch, rng):
        [codes], actions = self.encode(batch.window(4)), self.data.actions(batch.window(3))
        self.log("rate", self.used.param_groups[0]["lr"])
        error = self.predict(codes[:, :3], actions) - codes[:, 3]
        return {"error": error.square().mean() / (1 + self.count)}

    def after_step(self):
        self.count += 1
        self.log("count", self.count)


def large():
    episodes = walker()
    return replace(episodes, frames=np.pad(episodes.frames, [(0, 0), (0, 0), (7, 7), (17, 17)]))


@pytest.fixture
def model():
    return cl.train(large(), Hooked, **TINY)


def test_schedule_and_hook_run_at_each_update_and_logged_values_are_no_loss(model):
    curves = model.history.pivot(index="step", columns="term", values="value")
    assert list(curves) == ["error", "log/count", "log/rate"]
    assert curves["log/count"].tolist() == [1, 2, 3, 4, 5, 6]
    assert curves["log/rate"].tolist() == pytest.approx([0.06, 0.05, 0.04, 0.03, 0.02, 0.01])


def test_it_resumes_exactly_with_its_own_count(model, tmp_path):
    with at_step(3, terminate), pytest.raises(Interrupted), checkpointing(tmp_path / "c", NEVER):
        cl.train(large(), Hooked, **TINY)
    with checkpointing(tmp_path / "c", NEVER):
        resumed = cl.train(large(), Hooked, **TINY)
    assert same_weights(resumed, model)
    assert resumed.history.equals(model.history)


def test_saved_model_keeps_its_frames_slots_and_history(model, tmp_path):
    cl.save_run(tmp_path, model)
    sizes = cl.load_run(tmp_path).architecture
    assert (sizes.image_size, sizes.slots, sizes.history) == ((64, 84), 2, 3)
    assert cl.train(large(), **TINY).architecture.image_size == (50, 50)


def test_rollout_gives_the_transition_its_last_three_codes(model, tmp_path):
    cl.save_run(tmp_path, model)
    (loaded := cl.load_run(tmp_path)).transition.gain.data.fill_(1)
    codes = cl.rollout(loaded, np.zeros((1, 2, 4)), np.zeros((1, 7), int))
    assert codes[0, :, 0, 0].tolist() == [0, 1, 1, 1, 2, 2, 2, 3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"window": 12}, "window must be from 2 to an episode's 11 states"),
        ({"window": 2}, "steps of these states must be from 0 to 10"),
        ({"optimizer": lambda self, steps: None}, "must return an optimiser"),
        ({"after_step": lambda self: self.log("x", torch.ones(2))}, "and one number"),
        ({"batches": lambda self, count, rng: []}, "batches must return 6"),
    ],
)
def test_mistake_is_named(change, message):
    with pytest.raises(cl.ContrastlabError, match=message):
        cl.train(walker(), type("Changed", (Hooked,), change), **TINY)


class Colours(cl.EncoderMethod):
    native_frames = True

    def loss(self, batch, rng):
        return {"size": self.encoder(batch.frames()).square().mean()}


def test_encoder_keeps_colour_and_size():
    episodes = cl.collect("two_rooms", "pretraining", native_frames=True, preset="smoke")
    encoder = cl.pretrain(episodes, Colours, **TINY)
    assert encoder.architecture.input_shape == (3, 84, 84)
    assert cl.encode(encoder, episodes).shape == (len(episodes.frames), 256)
