"""The sizes of a model, which come from its data, the settings and its method."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from contrastlab.config.sections import ExtractorName
from contrastlab.data.pixels import SMALL


class Geometry(NamedTuple):
    """Of a two-layer extractor. The second convolution tiles the first's output with cells."""

    kernel: int
    stride: int
    padding: int
    cell: int


GEOMETRIES: dict[ExtractorName, Geometry] = {
    "small": Geometry(kernel=10, stride=10, padding=0, cell=1),
    "medium": Geometry(kernel=9, stride=1, padding=4, cell=5),
}
CELL_PIXELS: dict[ExtractorName, int] = {"small": 10, "medium": 5, "large": 1}


@dataclass(frozen=True)
class Architecture:
    """The sizes that a model is built from. An encoder has only the first three.

    An observation is (`input_channels`, *`image_size`), and a code (`slots`, `slot_size`). Hidden
    layers have `channels` or `width` units. Actions are (batch,) numbers below `action_count` or,
    if `continuous`, (batch, `action_count`) floats.
    """

    input_channels: int
    image_size: tuple[int, int] = SMALL
    channels: int = 32
    width: int = 0
    slots: int = 0
    slot_size: int = 0
    action_count: int = 0
    continuous: bool = False
    objects: int = 0
    """If an action moves one of so many objects, as many slots each get their own part of it."""
    history: int = 1
    """The most successive codes that the transition reads."""
    extractor: ExtractorName = "medium"
    edges: bool = True
    refiner: dict[str, Any] | None = None
    """The options of a set refiner, if there is one."""

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return self.input_channels, *self.image_size

    def map_size(self, extractor: ExtractorName) -> tuple[int, int]:
        height, width = (side // CELL_PIXELS[extractor] for side in self.image_size)
        return height, width

    def trial_actions(self, rows: int) -> Tensor:
        numbers = torch.arange(rows) % max(self.action_count, 1)
        return torch.eye(self.action_count)[numbers] / 2 if self.continuous else numbers
