"""Recognises a split that a user has made, by the names of folders, files or labels."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from contrastlab.config.datasets import ARRAY_SUFFIXES, IMAGE_SUFFIXES, VIDEO_SUFFIXES
from contrastlab.errors import ContrastlabError
from contrastlab.storage.contents import files_in

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
_WORDS = [
    re.compile(f"({words})(set|data)?")
    for words in ("train|training", "val|valid|validation|dev|eval|evaluation", "test|testing")
]
_FILLERS = {"set", "data", "split", "images", "episodes", "eps", "videos"}
_LABELS_OF_A_SPLIT = re.compile(
    rb"(?i)\b(is[ _]?)?(test(ing)?|val(id|idation)?|dev|eval(uation)?)([ _-]?(set|data))?\b"
    rb"|\bsplit\b|\bis[ _]?train"
)


def split_in(name: str, alone: bool = False) -> int | None:
    """Returns the split that a name mentions, as in `seg_test`, or that it names `alone`."""
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)} - _FILLERS
    found = [n for n, pattern in enumerate(_WORDS) if any(map(pattern.fullmatch, words))]
    return found[0] if len(found) == 1 and (len(words) == 1 or not alone) else None


def splits_of(paths: Sequence[str]) -> list[int]:
    """Returns the split of each path, or nothing if their names make none."""
    parts = [path.split("/") for path in paths]
    while parts and all(len(one) > 1 and one[0] == parts[0][0] for one in parts):
        parts = [one[1:] for one in parts]

    for level in range(min(map(len, parts), default=0) - 1):  # even within a class called train
        found = [split_in(one[level], alone=True) for one in parts]
        if None not in found and len(set(found)) > 1:
            return checked_splits([n for n in found if n is not None])

    def named(alone: bool) -> list[int | None]:
        of_parts = ((split_in(part.partition(".")[0], alone) for part in one) for one in parts)
        return [next((n for n in found if n is not None), None) for found in of_parts]

    if None in (found := named(alone=False)):
        # One such name among others is a class, as `train` is among vehicles.
        if len(set(plain := named(alone=True)) - {None}) > 1:
            raise ContrastlabError(
                f"{paths[plain.index(None)]} is in no split, and others are: move it into one"
            )
        return []
    return checked_splits([n for n in found if n is not None])


def checked_splits(splits: list[int]) -> list[int]:
    """Returns nothing if all are the same."""
    if len(set(splits)) > 1 and TRAIN not in splits:
        raise ContrastlabError("it has a split for validation and one for test, but none to train")
    return splits if len(set(splits)) > 1 else []


def in_split(splits: Sequence[int], split: str) -> list[bool]:
    """Says which are in `train` or in `test`. Without a test split, validation stands for it."""
    wanted = min(splits) if split == "train" else max(splits)
    return [one == wanted for one in splits]


def may_be_split(path: Path) -> bool:
    """Returns whether a source may hold a split, by a look that is quick enough for planning."""
    files = files_in(path) if path.is_dir() else [path]
    with suppress(ContrastlabError, OSError):  # reading the source names the cause
        if splits_of([file.relative_to(path).as_posix() for file in files if _has_frames(file)]):
            return True
        for file in (file for file in files if re.match(r"(?i)labels?\s*\.", file.name)):
            return bool(_LABELS_OF_A_SPLIT.search(file.read_bytes()))
        names = [file.name for file in files] + [n for file in files[:1] for n in _arrays_in(file)]
        return any(re.fullmatch(r"(?i)splits?(\.npy)?|mask/train", name) for name in names)
    return True


def _has_frames(file: Path) -> bool:
    return file.suffix.lower() in ARRAY_SUFFIXES + VIDEO_SUFFIXES + IMAGE_SUFFIXES


def _arrays_in(file: Path) -> list[str]:
    if zipfile.is_zipfile(file):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            return archive.namelist()
    if file.suffix.lower() in (".h5", ".hdf5"):  # imported only then, as it slows every job
        with import_module("contrastlab.data.reader").read_only(file) as opened:
            return [name for name in ("split", "splits", "mask/train") if name in opened]
    return []
