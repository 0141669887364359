"""The CNN encoder of Anand et al. (2019), which they made for 210x160 grey frames."""

from typing import Any

import torch
from torch import Tensor, nn

from contrastlab.config.sections import DEFAULT_COMPUTE, ComputeSettings
from contrastlab.data.pixels import SCREEN
from contrastlab.errors import ContrastlabError
from contrastlab.networks.architecture import Architecture
from contrastlab.networks.own_modules import TRIAL_ROWS, ModuleClass, class_record, output_shape
from contrastlab.training.device import as_floats, autocast_convolutions, to_device

FEATURES = 256
ENCODE_BATCH_SIZE = 128


def for_grey_screens(channels: int) -> Architecture:
    return Architecture(1, SCREEN, channels)


class Encoder(nn.Module):
    def __init__(
        self, architecture: Architecture, arithmetic: ComputeSettings = DEFAULT_COMPUTE
    ) -> None:
        super().__init__()
        self.architecture, self.arithmetic, channels = (
            architecture,
            arithmetic,
            architecture.channels,
        )
        self.features, self.local_size = FEATURES, 4 * channels
        # At least 1, so that a frame which is too small can still go to a user's own network.
        rows, columns = (max((side - 60) // 16, 1) for side in architecture.image_size)
        self.lower = nn.Sequential(
            nn.Conv2d(architecture.input_channels, channels, 8, stride=4),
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
            nn.Linear(2 * channels * rows * columns, FEATURES),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
                nn.init.zeros_(layer.bias)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.own_classes: dict[str, dict[str, Any]] = {}

    def replace_encoder(self, encoder: ModuleClass) -> None:
        """Puts `encoder()` in the place of all layers."""
        self.own_classes["encoder"] = class_record(encoder)
        self.lower, self.upper = nn.Sequential(encoder()), nn.Sequential()
        pixels = torch.rand(TRIAL_ROWS, *self.architecture.input_shape)
        task = "an encoder maps frames to features (batch, size)"
        _, self.features = output_shape(self.lower, [pixels], task, dimensions=[2])

    def local(self, frames: Tensor) -> Tensor:
        """Returns the local features: (batch, local size, 11, 8) for frames of 210x160."""
        with autocast_convolutions(self.arithmetic.precision, frames.device):
            maps: Tensor = self.lower(as_floats(frames))
        return maps.to(torch.get_default_dtype())

    def forward(self, frames: Tensor) -> Tensor:
        """Maps (batch, channels, height, width), uint8 or in [0, 1], to (batch, features)."""
        if frames.shape[1:] != (wanted := self.architecture.input_shape):
            raise ContrastlabError(
                f"the encoder takes frames of shape {wanted}, and these have "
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


def frame_decoder(channels: int, features: int) -> nn.Sequential:
    """Returns the encoder's layers in reverse, from features to (batch, 1, 210, 160) in [0, 1]."""
    return nn.Sequential(
        nn.Linear(features, 2 * channels * 9 * 6),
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
