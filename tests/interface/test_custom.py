"""A user's loss, miner, modules and whole methods, from Python."""

import gc
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

import contrastlab as cl
from contrastlab.fast.observations import PatchObservations
from contrastlab.methods.global_tdim import GlobalTDIM
from contrastlab.storage.checkpoints import Interrupted, checkpointing
from tests.api.test_library import TINY, same_weights
from tests.samples import walker
from tests.training.test_resume import NEVER, at_step, terminate


def hinge(code, predicted, next_code, negative):
    def energy(a, b):
        return (a - b).square().sum(-1).mean(-1) / 0.5

    return {
        "a": energy(predicted, next_code).mean(),
        "b": (1 - energy(negative, code)).relu().mean(),
    }


class Pooled(nn.Module):
    def __init__(self, architecture, dropout=0.0):
        super().__init__()
        self.shape = architecture.slots, architecture.slot_size
        last = nn.LazyLinear(architecture.slots * architecture.slot_size)
        self.layers = nn.Sequential(nn.AvgPool2d(5), nn.Flatten(), nn.Dropout(dropout), last)

    def forward(self, pixels):
        return self.layers(pixels).unflatten(1, self.shape)


class Shift(nn.Module):
    def __init__(self, architecture):
        super().__init__()
        self.moves = nn.Embedding(architecture.action_count, architecture.slot_size)

    def forward(self, code, action):
        return code + self.moves(action)[:, None]


class Thumbnail(nn.Sequential):
    def __init__(self, size=256):
        super().__init__(nn.AvgPool2d(10), nn.Flatten(), nn.Dropout(0.5), nn.Linear(21 * 16, size))


class Inverse(cl.WorldModelMethod):
    def __init__(self, spec, data, weight=1.0):
        super().__init__(spec, data)
        self.set_encoder(Pooled)
        self.weight, self.head = weight, nn.Linear(12, 4)

    def loss(self, batch, rng):
        code, next_code = self.encode(batch, batch.following())
        action = self.data.actions(batch)
        guess = self.head((next_code - code).flatten(1))
        return {
            "forward": (self.predict(code, action) - next_code).square().mean(),
            "inverse": self.weight * nn.functional.cross_entropy(guess, action),
            "brightness": (code.mean() - self.data.pixels(batch).mean()).square(),
        }


class Slowness(cl.EncoderMethod):
    context = (0, 1)

    def __init__(self, spec, data):
        super().__init__(spec, data)
        self.set_encoder(Thumbnail)

    def loss(self, batch, rng):
        change = self.encoder(batch.frames(1)) - self.encoder(batch.frames())
        return {"slowness": change.square().mean()}


@pytest.mark.parametrize("base", ["cswm", "cswm_er"])
def test_own_copy_of_the_hinge_trains_the_built_in_model(base):
    assert same_weights(*(cl.train(walker(), base, **TINY, **own) for own in ({}, {"loss": hinge})))


def test_miner_sees_the_batch_and_all_of_its_negatives_count():
    def others(code, batch, rng, shifts):
        assert code.shape == (len(batch.step), 3, 4)
        assert not code.requires_grad
        return (torch.arange(len(code))[:, None] + torch.tensor(shifts)) % len(code)

    def codes(shifts):
        model = cl.train(walker(), miner=partial(others, shifts=shifts), **TINY)
        return cl.encode(model, walker())

    assert np.allclose(codes([1, 2]), codes([2, 1]), atol=1e-3)
    assert not np.allclose(codes([1, 2]), codes([1, 1]), atol=1e-3)


@pytest.mark.parametrize(
    ("part", "fast"),
    [({"loss": hinge}, True), ({"transition": Shift}, True), ({"encoder": Pooled}, False)],
)
def test_fast_path_is_used_with_the_built_in_encoder(part, fast, monkeypatch):
    calls, codes = [], PatchObservations.codes
    monkeypatch.setattr(PatchObservations, "codes", lambda *a: calls.append(1) or codes(*a))
    cl.train(walker(), **part, **TINY)
    assert (len(calls) > 4) == fast, "four steps, after the check against the plain path"


TRAININGS = {
    "encoder": lambda: cl.train(walker(), "cswm_nce", encoder=partial(Pooled, dropout=0.5), **TINY),
    "transition": lambda: cl.train(walker(), "cswm_ta", transition=Shift, **TINY),
    "world model": lambda: cl.train(walker(), partial(Inverse, weight=2), **TINY),
    "frame encoder": lambda: cl.pretrain(walker(5), "global_tdim", encoder=Thumbnail, **TINY),
    "global draws": lambda: cl.train(
        walker(), lambda batch, *_: (torch.randint_like(batch.step, 12), batch.step), **TINY
    ),
    "flat codes": lambda: cl.train(walker(), "cswm", encoder=Flat, **TINY),
    "nine features": lambda: cl.pretrain(
        walker(5), "global_tdim", encoder=partial(Thumbnail, size=9), **TINY
    ),
    "view loss": lambda: cl.pretrain(
        walker(5), "stdim_c", loss=lambda code, views: (code - views).square().mean(), **TINY
    ),
    "encoder method": lambda: cl.pretrain(walker(5), Slowness, **TINY),
}


@pytest.mark.parametrize("name", TRAININGS)
def test_it_resumes_exactly_and_is_saved_and_loaded(name, tmp_path):
    model, path = TRAININGS[name](), tmp_path / "train.checkpoint"
    with at_step(2, terminate), pytest.raises(Interrupted), checkpointing(path, NEVER):
        TRAININGS[name]()
    with checkpointing(path, NEVER):
        assert same_weights(TRAININGS[name](), model)

    cl.save_run(tmp_path / "run", model)
    [file] = (tmp_path / "run").glob("*.pt")
    loaded = cl.load_run(file.rename(tmp_path / "renamed.bin"))
    assert np.allclose(cl.encode(loaded, walker(2)), cl.encode(model, walker(2)), atol=1e-5)
    assert repr(loaded) == repr(model)


def test_a_baseline_is_a_method_like_the_users():
    assert same_weights(*(cl.pretrain(walker(5), m, **TINY) for m in (GlobalTDIM, "global_tdim")))


def test_last_epoch_is_kept_if_the_method_asks():
    class Rising(cl.WorldModelMethod):
        steps = 0

        def loss(self, batch, rng):
            self.steps += 1
            predicted = self.predict(*self.encode(batch), self.data.actions(batch))
            return {"loss": predicted.square().mean() + 100 * self.steps}

    def trained(epochs):
        return cl.train(walker(), Rising, **TINY | {"training": {"epochs": epochs}})

    assert same_weights(trained(1), trained(2))
    Rising.keeps_last_epoch = True
    assert not same_weights(trained(1), trained(2))


def test_an_attention_mask_is_saved(tmp_path):
    class Masked(Shift):
        def __init__(self, architecture):
            super().__init__(architecture)
            self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(3))

    cl.save_run(tmp_path, model := cl.train(walker(), transition=Masked, **TINY))
    assert same_weights(cl.load_run(tmp_path), model)


def test_pretraining_applies_training():
    short, long = (
        cl.pretrain(walker(5), "global_tdim", preset="smoke", training={"epochs": epochs})
        for epochs in (1, 2)
    )
    assert long.history["step"].max() == 2 * short.history["step"].max()


def test_loading_names_the_class_that_it_lacks(tmp_path):
    class Gone(Shift):
        pass

    cl.save_run(tmp_path, cl.train(walker(), transition=Gone, **TINY))
    del Gone
    gc.collect()
    with pytest.raises(cl.ContrastlabError, match=r"needs the class .*Gone, from .*test_custom"):
        cl.load_run(tmp_path)


class NoLoss(cl.WorldModelMethod):
    pass


class BareLoss(cl.WorldModelMethod):
    def loss(self, batch, rng):
        return self.encode(batch)[0].mean()


class EditsLayers(BareLoss):
    def __init__(self, spec, data):
        super().__init__(spec, data)
        self.model.objects[1] = nn.Tanh()


class Flat(Pooled):
    def forward(self, pixels):
        return self.layers(pixels)


class Deep(Pooled):
    def forward(self, pixels):
        return super().forward(pixels)[..., None]


class Unknown(Shift):
    def forward(self, code, action):
        return code * torch.nan


class OwnTransition(Inverse):
    def loss(self, batch, rng):
        return {"size": self.encode(batch)[0].square().mean()}


class OwnPredict(Inverse):
    def predict(self, code, action):
        return code


class LooksBack(cl.WorldModelMethod):
    def loss(self, batch, rng):
        return {"size": self.encode(batch._replace(step=batch.step - 1))[0].mean()}


class Projects(Shift):
    def __init__(self, architecture):
        super().__init__(architecture)
        self.register_buffer("offset", torch.randn(4), persistent=False)

    def forward(self, code, action):
        return super().forward(code, action) + self.offset


class Seeds(Shift):
    def __init__(self, architecture):
        torch.manual_seed(42)
        super().__init__(architecture)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": OwnTransition}, "does not train the transition.*set_transition"),
        ({"method": OwnPredict}, "would ignore your own `predict`"),
        ({"method": LooksBack}, "steps of these states must be from 0 to 10"),
        ({"transition": Projects}, "something else once loaded"),
        ({"transition": Seeds}, "do not seed"),
        ({"loss": lambda code, *_: code.sum(2)}, r"scalar tensor.* shape \(32, 3\)"),
        ({"loss": lambda *_: None}, "scalar tensor.* is None"),
        ({"loss": lambda code, *_: code.mean().detach()}, "no gradient"),
        ({"loss": lambda code, *_: (-code.abs().mean()).log()}, "loss is nan at step 1"),
        ({"loss": lambda code, *_: (code - code).square().sum().sqrt()}, "loss is nan at step 2"),
        ({"loss": lambda code, *_: {"=$x": code.mean()}}, "cannot name a term"),
        ({"loss": lambda code, *_: {f"of_{len(code)}": code.mean()}}, "same terms"),
        ({"loss": lambda code, *_: code.mean() * np.random.rand()}, "global random"),  # noqa: NPY002
        ({"loss": lambda code, *_: code.nothing}, r"line \d+: AttributeError"),
        ({"miner": lambda code, *_: code}, r"int64 tensor of shape \(32,\)"),
        ({"miner": lambda code, batch, rng: batch.step - 1}, "rows from 0 to 31"),
        ({"encoder": Deep}, r"codes \(batch, slots, slot_size\).* \(7, 3, 4, 1\)"),
        ({"encoder": lambda architecture: Pooled(architecture)}, "give the class"),
        ({"encoder": partial(Pooled, dropout=np.float64(0))}, "numbers or text as options"),
        ({"transition": Unknown}, "expected finite numbers"),
        ({"method": NoLoss}, "must define loss"),
        ({"method": BareLoss}, "dict of named terms"),
        ({"method": EditsLayers}, "layers were changed"),
        ({"method": Slowness}, "subclass of contrastlab.WorldModelMethod"),
    ],
)
def test_mistake_names_the_file_and_what_was_expected(arguments, message):
    with pytest.raises(cl.ContrastlabError, match=f"test_custom.py.*{message}"):
        cl.train(walker(), **arguments, **TINY)


@pytest.mark.parametrize(
    ("work", "arguments", "message"),
    [
        (cl.train, {"method": "srn", "loss": hinge}, "cannot go with srn"),
        (cl.train, {"loss": hinge, "encoder": Pooled}, "at most one"),
        (cl.train, {"loss": "hinge"}, "must be a function"),
        (cl.train, {"loss": nn.Linear(1, 1)}, "would not be trained"),
        (cl.train, {"method": hinge}, "pass a loss as loss="),
        (cl.pretrain, {"method": type("Blind", (Slowness,), {"context": (0, 0)})}, "set context"),
        (cl.pretrain, {"method": "stdim_c", "encoder": Thumbnail}, "cannot go with stdim_c"),
    ],
)
def test_parts_that_do_not_fit_are_refused(work, arguments, message):
    with pytest.raises(cl.ContrastlabError, match=message):
        work(walker(5), **arguments, **TINY)
