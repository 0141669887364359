"""The decoder, with its last convolution computed piecewise or by Fourier transform."""

from torch import Tensor, nn

from contrastlab.data.pixels import SMALL
from contrastlab.fast.check import fast_path_agrees
from contrastlab.fast.fourier import convolved
from contrastlab.fast.piecewise import decoded
from contrastlab.networks import decoder
from contrastlab.training.device import can_use_fast_path


class Decoder(decoder.Decoder):
    """Maps codes (batch, slots, size) to the logits of pixels, as Kipf et al. (2020) do.

    Build it from `data.architecture` and `spec.arithmetic`. `decoder.loss(code, pixels)` is the
    binary cross-entropy, summed over pixels.
    """

    _is_verified: bool | None = None

    def forward(self, code: Tensor) -> Tensor:
        if self.image_size != SMALL or not can_use_fast_path(self.arithmetic, code.device):
            return super().forward(code)
        if self._is_verified is None:
            few = code[:4].detach()
            self._is_verified = fast_path_agrees(
                self, lambda copy: decoder.Decoder.forward(copy, few), lambda copy: copy._fast(few)
            )
        return self._fast(code) if self._is_verified else super().forward(code)

    def _fast(self, code: Tensor) -> Tensor:
        maps = self.maps(code).unflatten(2, self.map_size)
        if code.shape[1] == 1:
            return decoded(maps, self.pixels)
        *first, last = self.pixels
        assert isinstance(last, nn.ConvTranspose2d)
        return convolved(nn.Sequential(*first)(maps), last)
