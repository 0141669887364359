"""The encoder that shares repeated windows, against its dense twin."""

import pytest
import torch

from contrastlab.data.atari.lives import collect_lives
from contrastlab.jobs.specs import FramesSpec
from tests.samples import arithmetic, first_spec, screen_encoder


def played(game):
    job = first_spec(FramesSpec, games=game)
    return torch.from_numpy(next(collect_lives(job)).frames[::4])


def static():
    return torch.randint(256, (2, 1, 210, 160), dtype=torch.uint8)


def twins(*arithmetics):
    encoders = [screen_encoder(4, one) for one in arithmetics]
    for name, parameter in encoders[0].named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, std=0.1)
    encoders[1].load_state_dict(encoders[0].state_dict())
    return encoders


@pytest.mark.parametrize("source", ["boxing", "pong", "static"])
def test_values_and_gradients_agree(source, float64):
    frames, found = static() if source == "static" else played(source), []
    direction = torch.randn(len(frames), 256)
    for encoder in twins(arithmetic("patches"), arithmetic("dense")):
        features = encoder(frames)
        found.append([features, torch.autograd.grad(features, encoder.parameters(), direction)])
    torch.testing.assert_close(*found, rtol=1e-9, atol=1e-9)


def test_auto_shares_only_frames_that_repeat():
    encoder, dense_passes = screen_encoder(2), []
    encoder(played("pong"))  # checks the fast path
    encoder.lower.register_forward_hook(lambda _, inputs, __: dense_passes.append(len(inputs[0])))
    encoder(played("pong"))
    encoder(static())
    assert dense_passes == [len(static())]


def test_bfloat16_is_close():
    exact, lowered = (
        e(played("pong")) for e in twins(arithmetic(), arithmetic("auto", "bfloat16"))
    )
    assert 1e-4 < (lowered - exact).norm() / exact.norm() < 0.03
