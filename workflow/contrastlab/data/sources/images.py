"""Reads a folder of images, each as a grey episode of one frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from contrastlab.config.datasets import Reading
from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.data.pixel_range import PixelRange
from contrastlab.data.pixels import to_grey_screen
from contrastlab.data.sources.labels import labels_of
from contrastlab.data.sources.source import Source, some
from contrastlab.errors import ContrastlabError

KIND = "a folder of images"
DEEP_MODES = ("I", "F")  # more than 8 bits, which Pillow would clip


def open_images(
    folder: Path, files: Sequence[Path], others: Sequence[Path], reading: Reading
) -> tuple[Source, list[Path]]:
    """Returns the source, and those of the `others` that it does not use."""
    labels, animated = labels_of(folder, files, others, reading.labels), []
    # Deep images have a scale of their own, which those of 8 bits beside them do not share.
    scales = {is_deep: PixelRange(reading.pixel_range) for is_deep in (False, True)}
    modes = set()
    for file in files:
        with _opened(file) as image:
            animated += [file.name] * (getattr(image, "n_frames", 1) > 1 and image.format != "MPO")
            modes.add(is_deep := image.mode.startswith(DEEP_MODES))
            if is_deep or scales[False].wants(np.dtype(np.uint8)):
                scales[is_deep].add(_levels(image)[None])
    if len(modes) > 1:
        scales[False] = PixelRange((0, 255))
    notes = labels.notes + [f"only the first frame is read of {some(animated)}"] * bool(animated)

    def episodes() -> Iterator[Episodes]:
        about = {"variables": labels.variables}
        for file, values in zip(files, labels.values, strict=True):
            with _opened(file) as image:
                levels = scales[image.mode.startswith(DEEP_MODES)].to_bytes(_levels(image))
            frame, states = to_grey_screen(levels[None]), values[None] if labels.variables else None
            yield Episodes(
                frame[None], np.array([NO_ACTION]), states, np.ones(1, int), 1, about=about
            )

    found = {"pixel_range": scales[max(modes)].range, "labels": labels.read_as}
    entry = Reading.model_validate({"read_as": "images", **found})
    source = Source(KIND, [1] * len(files), episodes, entry, notes, labels.classes, labels.splits)
    return source, [other for other in others if other != labels.file]


def _levels(stored: Image.Image) -> NDArray[Any]:
    """Returns grey (height, width), upright."""
    image = ImageOps.exif_transpose(stored)
    if image.mode.startswith(DEEP_MODES):
        return np.asarray(image)
    if image.has_transparency_data:
        image = _flattened(image.convert("RGBA"))
    return np.asarray(image.convert("L"))


def _flattened(image: Image.Image) -> Image.Image:
    """Puts the image on white, or on black if white would hide all of it."""
    white, black = (
        Image.alpha_composite(Image.new("RGBA", image.size, c), image) for c in ("white", "black")
    )
    return black if np.asarray(white.convert("L")).min() == 255 else white


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ContrastlabError(f"cannot read the image {path}: {error}") from error
