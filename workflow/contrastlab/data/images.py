"""Reads a folder of images, each as an episode of one frame."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from contrastlab.config.custom import files_in
from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.data.pixels import Frame, to_grey_screen
from contrastlab.errors import ContrastlabError

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
LABELS = "labels.csv"
MAX_CLASSES = 256
IMAGES_AT_ONCE = 256


class ImageFolder(NamedTuple):
    files: list[Path]
    variables: list[str]
    labels: NDArray[np.float64]
    """(files, variables)"""


def open_image_folder(folder: Path) -> ImageFolder:
    """Lists the images. Labels come from labels.csv or, without it, from the subfolders' names."""
    files = [path for path in files_in(folder) if path.suffix.lower() in SUFFIXES]
    if not files:
        raise ContrastlabError(f"{folder} holds no image: none of {', '.join(SUFFIXES)}")
    names = [file.relative_to(folder).as_posix() for file in files]
    columns = {"folder": [name.rpartition("/")[0] for name in names]}
    if (folder / LABELS).exists():
        columns = _read_labels(folder / LABELS, names)
    elif len(set(columns["folder"])) < 2:
        columns = {}
    labels = [_numbers(texts, f"{folder}: {name}") for name, texts in columns.items()]
    return ImageFolder(files, list(columns), np.reshape(labels, (len(columns), len(files))).T)


def read_images(folder: ImageFolder, numbers: Sequence[int]) -> Iterator[Episodes]:
    for first in range(0, len(numbers), IMAGES_AT_ONCE):
        part = list(numbers[first : first + IMAGES_AT_ONCE])
        yield Episodes(
            frames=np.stack([_read(folder.files[number]) for number in part]),
            actions=np.full(len(part), NO_ACTION),
            states=folder.labels[part] if folder.variables else None,
            lengths=np.ones(len(part), np.int64),
            action_count=1,
            about={"variables": folder.variables},
        )


def _read(path: Path) -> Frame:
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # 16 bits, which Pillow would clip to white
                return to_grey_screen((np.asarray(image) >> 8).astype(np.uint8)[None])
            return to_grey_screen(np.asarray(image.convert("L"))[None])
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise ContrastlabError(f"cannot read the image {path}: {error}") from error


def _read_labels(path: Path, names: list[str]) -> dict[str, list[str]]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.DictReader(file, restval="")
            columns = [name for name in reader.fieldnames or () if name != "file"]
            if len(columns) in (0, len(reader.fieldnames or ())):
                raise ContrastlabError(f"{path} needs a column `file`, and one for each label")
            rows = {row["file"].removeprefix("./"): row for row in reader}
    except (UnicodeError, csv.Error) as error:
        raise ContrastlabError(f"cannot read {path}: {error}") from error
    for name in names:
        if name not in rows or not all(rows[name][column].strip() for column in columns):
            raise ContrastlabError(f"{path} lacks a label of {name}")
    return {column: [rows[name][column].strip() for name in names] for column in columns}


def _numbers(texts: list[str], source: str) -> NDArray[np.float64]:
    """Words are numbered."""
    try:
        return np.asarray_chkfinite(texts, np.float64)
    except ValueError:
        words, numbers = np.unique(texts, return_inverse=True)
    if len(words) > MAX_CLASSES:
        raise ContrastlabError(f"{source} has {len(words)} classes; a probe knows {MAX_CLASSES}")
    return numbers.astype(np.float64)
