"""An edit to a network is never lost on a fast path."""

import logging

import pytest
import torch
from torch import nn

import contrastlab as cl
from contrastlab.data.pixels import to_grey_screen
from contrastlab.fast.decoder import Decoder
from contrastlab.fast.distinct import compiled
from contrastlab.fast.observations import DenseObservations
from contrastlab.fast.world_model import FastWorldModel
from contrastlab.interface.transitions import Transitions
from contrastlab.networks import world_model
from contrastlab.networks.architecture import Architecture
from contrastlab.networks.world_model import LargeExtractor, Transition, TwoLayerExtractor
from tests.samples import run_spec, screen_encoder, walker

TINY = {"preset": "smoke", "device": "cpu", "training": {"epochs": 1}}
WARNING = "so the slower plain path is used"


def mlp_with(activation, mlp=world_model.mlp):
    def edited(*sizes):
        (layers := mlp(*sizes))[1] = activation
        return layers

    return edited


def after(owner, change):
    forward = owner.forward
    return owner, "forward", lambda self, *inputs: change(forward(self, *inputs))


EDITS = {
    "GELU": (world_model, "mlp", mlp_with(nn.GELU())),
    "ReLU6, which small values do not show": (world_model, "mlp", mlp_with(nn.ReLU6())),
    "a scaled transition": after(Transition, lambda code: 1.01 * code),
    "a stopped gradient": after(TwoLayerExtractor, lambda maps: 0 * maps + maps.detach()),
    "squared maps": after(TwoLayerExtractor, torch.square),
}


@pytest.fixture(autouse=True)
def _warnings(caplog):
    caplog.set_level(logging.WARNING, "contrastlab")


@pytest.mark.parametrize("edit", EDITS)
def test_edited_world_model_trains_as_on_the_plain_path(edit, monkeypatch, caplog):
    monkeypatch.setattr(*EDITS[edit])
    chosen, plain = (cl.train(walker(4), compute=way, **TINY) for way in ("auto", "dense"))
    torch.testing.assert_close(chosen.state_dict(), plain.state_dict(), rtol=0, atol=0)
    assert caplog.text.count(WARNING) == 1


@pytest.mark.parametrize("extractor", ["small", "medium", "large"])
@pytest.mark.parametrize("method", ["cswm", "srn"])
def test_released_networks_take_the_fast_path_and_draw_no_numbers(method, extractor, caplog):
    job, state = (
        run_spec(method, slots=2).model_copy(update={"extractor": extractor}),
        torch.get_rng_state(),
    )
    data = Transitions(job, walker(4), torch.device("cpu"))
    data.choose_path()
    assert not isinstance(data.observations, DenseObservations)
    assert not caplog.text
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("name", "kind"), [("medium", TwoLayerExtractor), ("large", LargeExtractor)]
)
def test_edited_extractor_is_the_one_that_is_scored(name, kind, monkeypatch, caplog):
    monkeypatch.setattr(*after(kind, torch.square))
    model, episodes = (
        FastWorldModel(Architecture(3, (50, 50), 2, 8, 2, 4, 4, extractor=name)).eval(),
        walker(2, stack=1),
    )
    expected = model.code(model.extractor(torch.from_numpy(episodes.frames) / 255))
    torch.testing.assert_close(torch.from_numpy(cl.encode(model, episodes)).flatten(0, 1), expected)
    assert WARNING in caplog.text


@pytest.mark.parametrize("edited", [False, True])
def test_encoder_uses_its_own_layers(edited, caplog):
    encoder = screen_encoder(2)
    frames = torch.stack([torch.tensor(to_grey_screen(frame)) for frame in walker(1).frames])
    if edited:
        encoder.lower[1] = nn.Softmax(-1)
    torch.testing.assert_close(encoder.local(frames), encoder.lower(frames / 255))
    assert (WARNING in caplog.text) == edited


@pytest.mark.parametrize("edited", [False, True])
def test_decoder_uses_its_own_layers(edited, caplog):
    decoder, code = Decoder(Architecture(3, (50, 50), 2, 8, 1, 4, 4)).eval(), torch.randn(5, 1, 4)
    if edited:
        decoder.pixels[-1] = nn.ConvTranspose2d(2, 3, 5, padding=4, dilation=2)
    expected = decoder.pixels(decoder.maps(code).view(5, 1, 10, 10))
    torch.testing.assert_close(decoder(code), expected)
    assert (WARNING in caplog.text) == edited


def test_loop_is_compiled_where_no_cache_can_be_written():
    exec("def twice(x): return 2 * x", defined := {})  # without a file, as without a folder for one
    assert compiled(defined["twice"])(2) == 4
