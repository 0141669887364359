"""The benchmark's CNN, computed once for each distinct window of a batch."""

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.data.pixels import SCREEN
from contrastlab.fast.check import fast_path_agrees
from contrastlab.fast.distinct import Distinct, distinct_windows
from contrastlab.fast.shared_maps import SharedMaps
from contrastlab.networks.encoder import Encoder
from contrastlab.training.device import can_use_fast_path

MAX_DISTINCT_SHARE = 0.3  # use the fast path if at most this share of input patches is distinct


class FastEncoder(Encoder):
    _is_verified: bool | None = None

    def local(self, frames: Tensor) -> Tensor:
        fits = frames.dtype == torch.uint8 and frames.shape[1:] == (1, *SCREEN)
        if fits and not self.own_classes and can_use_fast_path(self.arithmetic, frames.device):
            windows = _input_patches(frames)
            repeat = len(windows.values) <= MAX_DISTINCT_SHARE * windows.places.size
            if (repeat or self.arithmetic.compute == "patches") and self._agrees_on(frames[:2]):
                return self._fast(windows)
        return super().local(frames)

    def _fast(self, windows: Distinct) -> Tensor:
        pixels = torch.from_numpy(windows.values.view(np.uint8)).to(torch.get_default_dtype())
        weight, bias = (self.lower[0].get_parameter(name) for name in ("weight", "bias"))
        vectors = nn.functional.linear(pixels.div_(255), weight.flatten(1), bias)
        shared = SharedMaps(vectors, windows.places, windows.counts)
        return shared.through(list(self.lower)[1:]).dense()

    def _agrees_on(self, few: Tensor) -> bool:
        if self._is_verified is None:
            self._is_verified = fast_path_agrees(
                self,
                lambda copy: Encoder.local(copy, few),
                lambda copy: copy._fast(_input_patches(few)),
            )
        return self._is_verified


def _input_patches(frames: Tensor) -> Distinct:
    """Returns the first convolution's distinct 8x8 patches (stride 4), 4 pixels to an int32."""
    words = frames[:, 0].contiguous().numpy().view(np.int32)
    return distinct_windows(words, size=(8, 2), stride=(4, 1)).padded()
