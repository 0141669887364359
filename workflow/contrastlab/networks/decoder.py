"""Turns codes back into pixels (Kipf et al., 2020)."""

from math import prod

from torch import Tensor, nn

from contrastlab.config.sections import DEFAULT_COMPUTE, ComputeSettings
from contrastlab.networks.architecture import GEOMETRIES, Architecture
from contrastlab.networks.world_model import mlp
from contrastlab.training.device import autocast_convolutions

DECODER_WIDTH = 32


class Decoder(nn.Module):
    """Mirrors the Atari encoder: codes (batch, slots, size) to logits (batch, channels, ...)."""

    def __init__(
        self, architecture: Architecture, arithmetic: ComputeSettings = DEFAULT_COMPUTE
    ) -> None:
        super().__init__()
        a, (kernel, _, padding, cell) = architecture, GEOMETRIES["medium"]
        self.arithmetic, self.image_size = arithmetic, a.image_size
        self.map_size, left_over = a.map_size("medium"), [side % cell for side in a.image_size]
        self.maps = mlp(a.slot_size, DECODER_WIDTH, prod(self.map_size))
        self.pixels = nn.Sequential(
            nn.ConvTranspose2d(a.slots, a.channels, cell, cell, 0, (left_over[0], left_over[1])),
            nn.BatchNorm2d(a.channels),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(a.channels, a.input_channels, kernel, padding=padding),
        )

    def forward(self, code: Tensor) -> Tensor:
        maps = self.maps(code).unflatten(2, self.map_size)
        with autocast_convolutions(self.arithmetic.precision, code.device):
            logits: Tensor = self.pixels(maps)
        return logits.to(code.dtype)

    def loss(self, code: Tensor, pixels: Tensor) -> Tensor:
        """Returns binary cross-entropy, summed over pixels and averaged over the batch."""
        total = nn.functional.binary_cross_entropy_with_logits(self(code), pixels, reduction="sum")
        return total / len(pixels)
