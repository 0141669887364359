from copy import deepcopy

import numpy as np
import pytest
import torch

from contrastlab.evaluation.decoding import decode_predictions, fit_decoder
from contrastlab.fast.decoder import Decoder
from contrastlab.jobs.specs import DecoderSpec
from tests.samples import arithmetic, run_spec, untrained, walker


def test_decoder_learns_while_the_model_stays_frozen():
    job, episodes = run_spec(training={"epochs": 3, "learning_rate": 3e-3}), walker()
    model = untrained(job, episodes).model
    before = deepcopy(model.state_dict())
    spec = DecoderSpec(training=job.training, arithmetic=job.arithmetic)
    fit = fit_decoder(spec, model, episodes, seed=0)[1]["reconstruction"]
    assert fit.epoch_losses[-1] < 0.9 * fit.epoch_losses[0]
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_decoding_by_spectra_equals_convolving(float64):
    architecture, found = untrained(run_spec(), walker()).model.architecture, []
    fast, plain = Decoder(architecture), Decoder(architecture, arithmetic("dense"))
    plain.load_state_dict(fast.state_dict())
    code, direction = torch.randn(20, 3, 4), torch.randn(20, 6, 50, 50)
    for decoder in (fast, plain):
        logits = decoder(code)
        found.append([logits, torch.autograd.grad(logits, decoder.parameters(), direction)])
    torch.testing.assert_close(*found, rtol=1e-9, atol=1e-8)


class DarkThenBright(torch.nn.Module):
    def forward(self, code):
        return torch.tensor([-20.0] * 3 + [20.0] * 3).view(6, 1, 1).expand(len(code), 6, 50, 50)


@pytest.mark.parametrize(("newest_first", "brightness"), [(False, 255), (True, 0)])
def test_the_newest_frame_is_shown(newest_first, brightness):
    episodes = walker(count=2, newest_first=newest_first)
    model = untrained(run_spec(), episodes).model
    arrays = decode_predictions(model, DarkThenBright(), episodes)
    assert np.array_equal(arrays["true"], episodes.frames[[11, 23]])
    assert np.array_equal(arrays["decoded"], np.full((2, 3, 50, 50), brightness))
