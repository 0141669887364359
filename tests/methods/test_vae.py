import pytest
import torch
from torch.distributions import Normal, kl_divergence

from contrastlab.interface.encoders import FrameBatch, Frames
from contrastlab.methods.vae import VAE
from tests.samples import encoder_spec


def test_loss_is_the_squared_error_of_a_sample_and_the_divergence(float64):
    frames = torch.randint(256, (3, 1, 210, 160), dtype=torch.uint8)
    data = Frames(frames, [], [], frames.device)
    method = VAE(encoder_spec("vae").model_copy(update={"channels": 32}), data)
    assert (method.log_variance.in_features, method.log_variance.out_features) == (3456, 256)
    torch.nn.init.zeros_(method.log_variance.weight)
    torch.nn.init.constant_(method.log_variance.bias, torch.tensor(9.0).log())

    terms = method.loss(
        FrameBatch(data, torch.arange(3), method.context), torch.Generator().manual_seed(0)
    )

    mean = method.encoder(frames)  # what the probes read
    sample = mean + 3 * torch.randn(3, 256, generator=torch.Generator().manual_seed(0))
    error = torch.nn.functional.mse_loss(method.decoder(sample), frames / 255, reduction="sum")
    divergence = kl_divergence(Normal(mean, 3), Normal(0, 1)).sum()
    assert [3 * term.item() for term in terms.values()] == pytest.approx(
        [error.item(), divergence.item()]
    )
