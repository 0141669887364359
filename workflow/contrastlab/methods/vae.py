"""The VAE baseline of Anand et al. (2019). Probes read the mean of its posterior."""

import torch
from torch import Generator, Tensor, nn

import contrastlab as cl


class VAE(cl.EncoderMethod):
    def __init__(self, spec: cl.RunSpec, data: cl.Frames) -> None:
        super().__init__(spec, data)
        self.log_variance = nn.Linear(2 * spec.channels * 9 * 6, self.encoder.features)
        self.decoder = cl.frame_decoder(spec.channels, self.encoder.features)

    def loss(self, batch: cl.FrameBatch, rng: Generator) -> dict[str, Tensor]:
        """Returns the squared error and the KL divergence from N(0, I), each summed per frame."""
        frames = batch.frames()
        *convolution, to_mean = self.encoder.upper
        maps = nn.Sequential(*convolution)(self.encoder.local(frames))
        mean, log_variance = to_mean(maps), self.log_variance(maps)
        noise = torch.randn(mean.shape, generator=rng, device=mean.device)
        decoded = self.decoder(mean + noise * (log_variance / 2).exp())
        divergence = (mean.square() + log_variance.exp() - log_variance - 1) / 2
        return {
            "reconstruction": (decoded - frames / 255).square().sum() / len(frames),
            "kl": divergence.sum() / len(frames),
        }
