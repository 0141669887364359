"""Object extractors: pixels (batch, channels, 50, 50) to a map per slot (batch, slots, n, n)."""

import torch
from torch import Tensor, nn

from contrastlab.config.sections import ExtractorName
from contrastlab.fast.patch_index import GEOMETRIES


class TwoLayerExtractor(nn.Module):
    """The small extractor, for 2D Shapes, or the medium one, for Atari."""

    def __init__(self, name: ExtractorName, inputs: int, channels: int, slots: int) -> None:
        super().__init__()
        kernel, stride, padding, cell = GEOMETRIES[name]
        self.first = nn.Conv2d(inputs, channels, kernel, stride, padding)
        self.norm = nn.BatchNorm2d(channels)
        self.activation = nn.ReLU(True) if name == "small" else nn.LeakyReLU(0.01, inplace=True)
        self.second = nn.Conv2d(channels, slots, cell, stride=cell)
        _initialise(self)

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.sigmoid(self.second(self.activation(self.norm(self.first(pixels)))))


class LargeExtractor(nn.Module):
    """For 3D Cubes: four 3x3 convolutions at full size."""

    def __init__(self, inputs: int, channels: int, slots: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for incoming in (inputs, channels, channels):
            self.layers.append(nn.Conv2d(incoming, channels, 3, padding=1))
            self.layers.append(nn.BatchNorm2d(channels)).append(nn.ReLU(inplace=True))
        self.layers.append(nn.Conv2d(channels, slots, 3, padding=1))
        _initialise(self)

    def forward(self, pixels: Tensor) -> Tensor:
        # Avoid the channels_last layout, in which CPU batch norm has gradient errors of 5e-4.
        return torch.sigmoid(self.layers(pixels.contiguous()))


Extractor = TwoLayerExtractor | LargeExtractor


def make_extractor(name: ExtractorName, inputs: int, channels: int, slots: int) -> Extractor:
    if name == "large":
        return LargeExtractor(inputs, channels, slots)
    return TwoLayerExtractor(name, inputs, channels, slots)


def _initialise(extractor: nn.Module) -> None:
    for layer in extractor.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.get_parameter("bias"))
