"""The benchmark's encoder of 210x160 grey frames."""

from pathlib import Path

import torch
from torch import Tensor, nn

from contrastlab.errors import ContrastlabError
from contrastlab.files import Format
from contrastlab.training.weights import fill, load_weights, save_weights

ENCODER = Format("contrastlab.encoder", 1)
FEATURES = 256
FRAMES_AT_ONCE = 128


class Encoder(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local_size = 4 * channels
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

    def local(self, frames: Tensor) -> Tensor:
        """uint8 (batch, 1, 210, 160) -> the local features, (batch, local size, 11, 8)."""
        maps: Tensor = self.lower(frames.to(torch.get_default_dtype()).div_(255))
        return maps

    def forward(self, frames: Tensor) -> Tensor:
        """uint8 (batch, 1, 210, 160) -> the global feature, (batch, 256)."""
        features: Tensor = self.upper(self.local(frames))
        return features

    @torch.no_grad()
    def encode(self, frames: Tensor) -> Tensor:
        """As `forward`, for any number of frames, on any device."""
        device = next(self.parameters()).device
        return torch.cat([self(part.to(device)) for part in frames.split(FRAMES_AT_ONCE)])


def save_encoder(path: Path, encoder: Encoder) -> None:
    save_weights(path, ENCODER, encoder)


def load_encoder(path: Path) -> Encoder:
    weights, problem = load_weights(path, ENCODER), f"{path} is not an encoder"
    if "lower.0.bias" not in weights:
        raise ContrastlabError(f"{problem}: it has no first convolution")
    encoder = Encoder(weights["lower.0.bias"].numel())
    fill(encoder, weights, problem)
    return encoder.eval()
