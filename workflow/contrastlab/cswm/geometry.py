"""The shapes of the extractors. Apart from them, so that indexing patches needs no torch."""

from typing import NamedTuple

from contrastlab.settings.jobs import ExtractorName

IMAGE_SIZE = 50
MAP_SIZES: dict[ExtractorName, int] = {"small": 5, "medium": 10, "large": 50}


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
