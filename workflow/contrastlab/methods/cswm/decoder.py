"""Turns codes back into pixels (Kipf et al., 2020)."""

from torch import Tensor, nn

from contrastlab.config.sections import DEFAULT_COMPUTE, ComputeSettings
from contrastlab.fast.check import fast_path_agrees
from contrastlab.fast.fourier import convolved
from contrastlab.fast.patch_index import GEOMETRIES, MAP_SIZES
from contrastlab.fast.piecewise import decoded
from contrastlab.methods.cswm.networks import Architecture, mlp
from contrastlab.training.device import autocast_convolutions, can_use_fast_path

DECODER_WIDTH = 32
MAP_SIZE = MAP_SIZES["medium"]


class Decoder(nn.Module):
    """Mirrors the Atari encoder: codes (batch, slots, size) to logits (batch, channels, 50, 50)."""

    def __init__(
        self, architecture: Architecture, arithmetic: ComputeSettings = DEFAULT_COMPUTE
    ) -> None:
        super().__init__()
        self.arithmetic = arithmetic
        self._fast_path_verified: bool | None = None
        a, (kernel, _, padding, cell) = architecture, GEOMETRIES["medium"]
        self.maps = mlp(a.slot_size, DECODER_WIDTH, MAP_SIZE**2)
        self.pixels = nn.Sequential(
            nn.ConvTranspose2d(a.slots, a.channels, cell, stride=cell),
            nn.BatchNorm2d(a.channels),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(a.channels, a.input_channels, kernel, padding=padding),
        )

    def forward(self, code: Tensor) -> Tensor:
        if not can_use_fast_path(self.arithmetic, code.device):
            return self._plain(code)
        if self._fast_path_verified is None:
            few = code[:4].detach()
            self._fast_path_verified = fast_path_agrees(
                self, lambda copy: copy._plain(few), lambda copy: copy._fast(few)
            )
        return self._fast(code) if self._fast_path_verified else self._plain(code)

    def _plain(self, code: Tensor) -> Tensor:
        maps = self._maps(code)
        with autocast_convolutions(self.arithmetic.precision, code.device):
            logits: Tensor = self.pixels(maps)
        return logits.to(code.dtype)

    def _fast(self, code: Tensor) -> Tensor:
        if code.shape[1] == 1:
            return decoded(self._maps(code), self.pixels)
        *first, last = self.pixels
        assert isinstance(last, nn.ConvTranspose2d)
        return convolved(nn.Sequential(*first)(self._maps(code)), last)

    def _maps(self, code: Tensor) -> Tensor:
        maps: Tensor = self.maps(code).unflatten(2, (MAP_SIZE, MAP_SIZE))
        return maps


def reconstruction_loss(logits: Tensor, pixels: Tensor) -> Tensor:
    """Binary cross-entropy, summed over pixels and averaged over the batch."""
    total = nn.functional.binary_cross_entropy_with_logits(logits, pixels, reduction="sum")
    return total / len(pixels)
