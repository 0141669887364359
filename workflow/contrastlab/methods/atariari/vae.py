"""The VAE baseline of Anand et al. (2019). Probes read the mean of its posterior."""

import torch
from torch import Generator, nn

from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.encoder import EncoderMethod, FrameBatch, Frames
from contrastlab.methods.infomax.network import FEATURES, frame_decoder
from contrastlab.training.loop import LossTerms


class VAE(EncoderMethod):
    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__(spec, data)
        self.log_variance = nn.Linear(2 * spec.channels * 9 * 6, FEATURES)
        self.decoder = frame_decoder(spec.channels)

    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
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
