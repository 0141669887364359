"""Turns codes back into pixels (Kipf et al., 2020)."""

import torch
from torch import Tensor, nn

from contrastlab.cswm.geometry import GEOMETRIES, MAP_SIZES
from contrastlab.cswm.networks import Architecture, mlp
from contrastlab.settings.sections import Precision
from contrastlab.training.placement import convolving_in

DECODER_WIDTH = 32
MAP_SIZE = MAP_SIZES["medium"]


class Decoder(nn.Module):
    """Mirrors the Atari encoder: codes (batch, slots, size) to logits (batch, channels, 50, 50)."""

    def __init__(self, architecture: Architecture, precision: Precision = "float32") -> None:
        super().__init__()
        self.precision = precision
        a, (kernel, _, padding, cell) = architecture, GEOMETRIES["medium"]
        self.maps = mlp(a.slot_size, DECODER_WIDTH, MAP_SIZE**2)
        self.pixels = nn.Sequential(
            nn.ConvTranspose2d(a.slots, a.channels, cell, stride=cell),
            nn.BatchNorm2d(a.channels),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(a.channels, a.input_channels, kernel, padding=padding),
        )
        # The last convolution is most of a step, and is much faster with channels last.
        self.pixels.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, code: Tensor) -> Tensor:
        maps = self.maps(code).unflatten(2, (MAP_SIZE, MAP_SIZE))
        with convolving_in(self.precision, code.device):
            logits: Tensor = self.pixels(maps)
        return logits.to(code.dtype)


def reconstruction_loss(logits: Tensor, pixels: Tensor) -> Tensor:
    """Binary cross-entropy, summed over pixels and averaged over the batch."""
    total = nn.functional.binary_cross_entropy_with_logits(logits, pixels, reduction="sum")
    return total / len(pixels)
