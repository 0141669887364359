"""Reads a folder of images, each as a grey episode of one frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.data.pixels import Frame, PixelRange, to_grey_screen
from contrastlab.data.sources.labels import labels_of
from contrastlab.data.sources.source import Source, some
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log

KIND = "a folder of images"
DEEP_MODES = ("I", "F")  # more than 8 bits, which Pillow would clip
DARK = 17  # Pillow reads 12 bits in a 16-bit colour image as at most 16


def open_images(
    folder: Path, files: Sequence[Path], others: Sequence[Path]
) -> tuple[Source, list[Path]]:
    """Returns the source, and those of the `others` that it does not use."""
    labels, pixels, animated = labels_of(folder, files, others), PixelRange(), []
    for file in files:
        with _opened(file) as image:
            animated += [file.name] * (getattr(image, "n_frames", 1) > 1 and image.format != "MPO")
            if image.mode.startswith(DEEP_MODES):
                pixels.add(np.asarray(image))
    notes = labels.notes + pixels.notes()
    notes += [f"only the first frame is read of {some(animated)}"] * bool(animated)

    def episodes() -> Iterator[Episodes]:
        brightest, about = 0, {"variables": labels.variables}
        for file, values in zip(files, labels.values, strict=True):
            frame, states = _grey(file, pixels), values[None] if labels.variables else None
            brightest = max(brightest, frame.max())
            yield Episodes(
                frame[None], np.array([NO_ACTION]), states, np.ones(1, int), 1, about=about
            )
        if brightest < DARK:
            log.warning("%s: every image is nearly black. Save colour images with 8 bits", folder)

    source = Source(KIND, [1] * len(files), episodes, notes, labels.classes, labels.splits)
    return source, [other for other in others if other != labels.file]


def _grey(path: Path, pixels: PixelRange) -> Frame:
    with _opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith(DEEP_MODES):
            return to_grey_screen(pixels.to_bytes(np.asarray(image))[None])
        if image.has_transparency_data:
            image = _flattened(image.convert("RGBA"))
        return to_grey_screen(np.asarray(image.convert("L"))[None])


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
