"""The CNN encoder of Anand et al. (2019), for 210x160 greyscale frames."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.config.sections import DEFAULT_COMPUTE, ComputeSettings
from contrastlab.data.pixels import SCREEN
from contrastlab.errors import ContrastlabError
from contrastlab.fast.check import fast_path_agrees
from contrastlab.fast.distinct import Distinct, distinct_windows
from contrastlab.fast.shared_maps import SharedMaps
from contrastlab.methods.custom_modules import (
    TRIAL_ROWS,
    ModuleClass,
    check_output,
    class_record,
    find_class,
)
from contrastlab.storage.files import Format
from contrastlab.storage.weights import load_checked, load_content, save_weights
from contrastlab.training.device import (
    as_floats,
    autocast_convolutions,
    can_use_fast_path,
    to_device,
)

ENCODER = Format("contrastlab.encoder", 1)
CUSTOM_ENCODER = Format("contrastlab.encoder", 2)
"""Version 2 adds the class of a custom network."""
FEATURES = 256
ENCODE_BATCH_SIZE = 128
MAX_DISTINCT_SHARE = 0.3  # use the fast path if at most this share of input patches is distinct


class Encoder(nn.Module):
    def __init__(self, channels: int, arithmetic: ComputeSettings = DEFAULT_COMPUTE) -> None:
        super().__init__()
        self.local_size, self.arithmetic = 4 * channels, arithmetic
        self._fast_path_verified: bool | None = None
        self.lower = nn.Sequential(
            nn.Conv2d(1, channels, 8, stride=4),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, 2 * channels, 4, stride=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(2 * channels, self.local_size, 4, stride=2),
            nn.ReLU(inplace=True),
        )
        self.upper = nn.Sequential(
            nn.Conv2d(self.local_size, 2 * channels, 3),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(2 * channels * 9 * 6, FEATURES),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
                nn.init.zeros_(layer.bias)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.custom_classes: dict[str, dict[str, Any]] = {}

    def replace_encoder(self, encoder: ModuleClass) -> None:
        """Puts `encoder()` in the place of all layers."""
        self.custom_classes["encoder"] = class_record(encoder)
        self.lower, self.upper = nn.Sequential(encoder()), nn.Sequential()
        self.arithmetic = self.arithmetic.model_copy(update={"compute": "dense"})
        pixels, task = torch.rand(TRIAL_ROWS, 1, *SCREEN), "an encoder maps frames to features"
        check_output(self.lower, [pixels], (TRIAL_ROWS, FEATURES), task)

    def local(self, frames: Tensor) -> Tensor:
        """uint8 (batch, 1, 210, 160) -> the local features, (batch, local size, 11, 8)."""
        if can_use_fast_path(self.arithmetic, frames.device) and frames.dtype == torch.uint8:
            windows = _input_patches(frames)
            repeat = len(windows.values) <= MAX_DISTINCT_SHARE * windows.places.size
            if (repeat or self.arithmetic.compute == "patches") and self._check_fast_path(frames):
                return self._fast(windows)
        return self._plain(frames)

    def _plain(self, frames: Tensor) -> Tensor:
        with autocast_convolutions(self.arithmetic.precision, frames.device):
            maps: Tensor = self.lower(as_floats(frames))
        return maps.to(torch.get_default_dtype())

    def _fast(self, windows: Distinct) -> Tensor:
        pixels = torch.from_numpy(windows.values.view(np.uint8)).to(torch.get_default_dtype())
        weight, bias = (self.lower[0].get_parameter(name) for name in ("weight", "bias"))
        vectors = nn.functional.linear(pixels.div_(255), weight.flatten(1), bias)
        shared = SharedMaps(vectors, windows.places, windows.counts)
        return shared.through(list(self.lower)[1:]).dense()

    def _check_fast_path(self, frames: Tensor) -> bool:
        if self._fast_path_verified is None:
            few = frames[:2]
            self._fast_path_verified = fast_path_agrees(
                self, lambda copy: copy._plain(few), lambda copy: copy._fast(_input_patches(few))
            )
        return self._fast_path_verified

    def forward(self, frames: Tensor) -> Tensor:
        """(batch, 1, 210, 160), uint8 or in [0, 1] -> the global feature, (batch, 256)."""
        if frames.shape[1:] != (1, *SCREEN):
            raise ContrastlabError(
                f"the encoder takes frames of shape {(1, *SCREEN)}, and these have "
                f"{tuple(frames.shape[1:])}: contrastlab.encode resizes them"
            )
        features: Tensor = self.upper(self.local(frames))
        return features

    @torch.no_grad()
    def encode(self, frames: Tensor) -> Tensor:
        """As `forward`, for any number of frames, on any device."""
        device = next(self.parameters()).device
        return torch.cat(  # of copies, as a user's module may return one buffer again and again
            [self(to_device(part, device)).clone() for part in frames.split(ENCODE_BATCH_SIZE)]
        )


def frame_decoder(channels: int) -> nn.Sequential:
    """Returns the encoder's layers in reverse: (batch, 256) -> (batch, 1, 210, 160), in [0, 1]."""
    return nn.Sequential(
        nn.Linear(FEATURES, 2 * channels * 9 * 6),
        nn.ReLU(),
        nn.Unflatten(1, (2 * channels, 9, 6)),
        nn.ConvTranspose2d(2 * channels, 4 * channels, 3),
        nn.ReLU(),
        nn.ConvTranspose2d(4 * channels, 2 * channels, 4, stride=2),
        nn.ReLU(),
        # output_padding restores the rows that striding lost.
        nn.ConvTranspose2d(2 * channels, channels, 4, stride=2, output_padding=1),
        nn.ReLU(),
        nn.ConvTranspose2d(channels, 1, 8, stride=4, output_padding=(2, 0)),
        nn.Sigmoid(),
    )


def _input_patches(frames: Tensor) -> Distinct:
    """Returns the first convolution's distinct 8x8 patches (stride 4), 4 pixels to an int32."""
    words = frames[:, 0].contiguous().numpy().view(np.int32)
    return distinct_windows(words, size=(8, 2), stride=(4, 1))


def save_encoder(path: Path, encoder: Encoder) -> None:
    if encoder.custom_classes:
        save_weights(path, CUSTOM_ENCODER, encoder, classes=encoder.custom_classes)
    else:
        save_weights(path, ENCODER, encoder)


def load_encoder(path: Path) -> Encoder:
    content, problem = load_content(path, CUSTOM_ENCODER), f"{path} is not an encoder"
    weights = content["weights"]
    if "classes" in content:
        encoder, problem = Encoder(1), f"{path} does not fit its class as it is now"
        encoder.replace_encoder(find_class(content["classes"]["encoder"], str(path)))
    elif "lower.0.bias" in weights:
        encoder = Encoder(weights["lower.0.bias"].numel())
    else:
        raise ContrastlabError(f"{problem}: it has no first convolution")
    load_checked(encoder, weights, problem)
    return encoder.eval()
