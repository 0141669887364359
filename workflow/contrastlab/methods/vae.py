"""The VAE baseline of Anand et al. (2019). Probes read the mean of its posterior."""

import torch
from torch import Generator, nn

from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.encoder import EncoderMethod, FrameBatch, Frames
from contrastlab.methods.infomax.network import FEATURES
from contrastlab.training.loop import LossTerms


class VAE(EncoderMethod):
    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__(spec, data)
        channels, last_maps = spec.channels, 2 * spec.channels * 9 * 6
        self.log_variance = nn.Linear(last_maps, FEATURES)
        # The encoder's layers in reverse. output_padding restores rows lost to striding.
        self.decoder = nn.Sequential(
            nn.Linear(FEATURES, last_maps),
            nn.ReLU(),
            nn.Unflatten(1, (2 * channels, 9, 6)),
            nn.ConvTranspose2d(2 * channels, 4 * channels, 3),
            nn.ReLU(),
            nn.ConvTranspose2d(4 * channels, 2 * channels, 4, stride=2),
            nn.ReLU(),
            nn.ConvTranspose2d(2 * channels, channels, 4, stride=2, output_padding=1),
            nn.ReLU(),
            nn.ConvTranspose2d(channels, 1, 8, stride=4, output_padding=(2, 0)),
            nn.Sigmoid(),
        )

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
