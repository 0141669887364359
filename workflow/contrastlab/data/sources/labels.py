"""The labels of a folder of images: from its labels.csv, or else from its subfolders' names."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.own_splits import TEST, TRAIN, checked_splits, split_in, splits_of
from contrastlab.data.doubts import Doubt
from contrastlab.data.episodes import MAX_CLASSES
from contrastlab.data.sources.label_table import Column, image_name, read_columns
from contrastlab.data.sources.source import some
from contrastlab.data.splits import BINS
from contrastlab.errors import ContrastlabError

INDEX_HEADING = re.compile(r"(?i)Unnamed: [\d.]+|index|level_0|\.\.\.1")  # of pandas or R
ID_HEADING = re.compile(r"(?i)(?!.*(class|label|categor))(.*[ ._-])?(id|idx|index|uuid|k?fold)")
REMARK_HEADING = re.compile(r"(?i)(remark|note|comment|description|url|source|date)s?")
FLAG_HEADING = re.compile(r"(?i)is[ _].+|is(?-i:[A-Z]).+")  # as in fastai's is_valid
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "inf", "-inf"}
LIKE_A_NUMBER = re.compile(r"\W*\d[\d.,'\u2019\s]*\W*")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
MANY = 10  # images, which would hardly each have a class of their own
MEANINGS = {
    "skip": "it is no label",
    "classes": "each value is a class, in any spelling",
    "exact_words": "each spelling is a class",
    "numbers": f"they are amounts, to put in {BINS} bins",
}


@dataclass
class Labels:
    values: NDArray[np.float64]
    """(images, variables)"""
    given: Mapping[str, str]
    """What the user has said of each column."""
    file: Path | None = None
    read_as: dict[str, str] = field(default_factory=dict)
    variables: list[str] = field(default_factory=list)
    classes: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    splits: list[int] = field(default_factory=list)

    def add(self, variable: str, values: Sequence[float]) -> None:
        self.variables.append(variable)
        self.values = np.column_stack([self.values, values])

    def add_words(self, variable: str, words: Sequence[str]) -> None:
        given = self.given.get(variable)
        keys = list(words) if given == "exact_words" else list(map(_class_of, words))
        if len(classes := sorted(set(keys))) > MAX_CLASSES:
            too_many = f"has {len(classes):,} classes, and a probe knows {MAX_CLASSES}"
            raise _doubt(variable, f"{too_many}: merge them, or leave it out", "skip")
        spellings = defaultdict(set)
        for key, word in zip(keys, words, strict=True):
            spellings[key].add(word)
        mixed = [key for key in classes if len(spellings[key]) > 1]
        for key in (key for key in mixed if not given and _case_may_matter(spellings[key])):
            doubt = f"has {some(sorted(spellings[key]))}, which may be one class or several"
            raise _doubt(variable, doubt, "exact_words", "classes")
        if mixed:
            self.notes.append(f"{variable}: all spellings count as one class of {some(mixed)}")
        if doubtful := [key for key in classes if key in MISSING]:
            self.notes.append(
                f"{variable}: {some(doubtful)} is read as a class, not as a missing label"
            )
        self.classes[variable], self.read_as[variable] = classes, given or "classes"
        self.add(variable, np.searchsorted(classes, keys).tolist())


def _doubt(variable: str, doubt: str, *kinds: str) -> Doubt:
    choices = [(f"labels.{variable}", kind, MEANINGS[kind]) for kind in kinds]
    return Doubt(f"{variable} {doubt}", choices)


def _case_may_matter(spellings: set[str]) -> bool:
    """Cat, cat and CAT are one word, but Co and CO, or AaBb and aaBB, are not."""
    parts = {tuple(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", s))) for s in spellings}
    are_words = all(word.isupper() or word[1:] == word[1:].lower() for one in parts for word in one)
    return len(parts) > 1 and not (are_words and len("".join(min(parts))) > 2)


def _class_of(word: str) -> str:
    """Ignores spacing, invisible characters and a final stop, and case except in one letter."""
    spaced = " ".join(unicodedata.normalize("NFKC", word).split())
    text = "".join(filter(str.isprintable, spaced))
    text = text.rstrip(".,; ") or text
    return text if len(text) == 1 else text.casefold()


def labels_of(
    folder: Path, images: Sequence[Path], others: Sequence[Path], given: Mapping[str, str]
) -> Labels:
    names = [image_name(image.relative_to(folder).as_posix()) for image in images]
    labels = Labels(np.empty((len(names), 0)), given, _labels_file(folder, others))
    labels.splits = splits_of(names)
    if not labels.file:
        _add_folders(labels, names)
    else:
        try:
            separator, columns = read_columns(labels.file, names, labels.notes)
            for heading, column in columns.items():
                _add_column(labels, heading, column, separator == ";")
        except (ContrastlabError, csv.Error) as error:
            raise ContrastlabError(f"{labels.file}: {error}") from error
    for name in sorted(given.keys() - labels.read_as.keys()):
        raise ContrastlabError(
            f"labels.{name} names none of {some([*labels.read_as]) or 'its labels'}"
        )
    return labels


def _labels_file(folder: Path, others: Sequence[Path]) -> Path | None:
    named = [path for path in others if re.match(r"labels?\s*\.", path.name, re.IGNORECASE)]
    usable = [
        p for p in named if p.parent == folder and p.suffix.lower() in (".csv", ".tsv", ".txt")
    ]
    if len(usable) > 1:
        raise ContrastlabError(f"{some(usable)} could each be the labels: keep one")
    if named and not usable:
        raise ContrastlabError(f"{named[0]} would not be read: save it as {folder / 'labels.csv'}")
    return usable[0] if usable else None


def _add_folders(labels: Labels, names: list[str]) -> None:
    folders = [name.split("/")[:-1] for name in names]
    if labels.splits:  # a level of folders that names every image's split holds no classes
        pairs = list(zip(folders, labels.splits, strict=True))
        levels = set.intersection(
            *({n for n, part in enumerate(parts) if split_in(part) == own} for parts, own in pairs)
        )
        folders = [
            [
                rest
                for n, part in enumerate(parts)
                if (rest := _without_split(part) if n in levels else part)
            ]
            for parts in folders
        ]
    words = list(map("/".join, folders))
    if labels.given.get("folder") == "skip":
        labels.read_as["folder"] = "skip"
    elif len(set(words)) > 1:
        if "" in words:
            raise ContrastlabError(
                f"{names[words.index('')]} is in no class's folder, and other images are: move it, "
                "or write a labels.csv"
            )
        labels.add_words("folder", words)


def _without_split(name: str) -> str:
    """Returns the class in a folder's name such as train_cat."""
    words = re.split(r"[\W_]+", name) if split_in(name, alone=True) is None else []
    return " ".join(word for word in words if split_in(word) is None)


def _add_column(labels: Labels, heading: str, cells: Column, semicolons: bool) -> None:
    given, texts = labels.given.get(heading), [text for _, text in cells]
    are_distinct = len(set(texts)) == len(texts)
    is_id = bool(ID_HEADING.fullmatch(heading))
    is_index = INDEX_HEADING.fullmatch(heading) or (is_id and are_distinct)
    if given == "skip" or (is_index and not given):
        labels.read_as[heading] = "skip"
        labels.notes.append(f"skipped, as it is no label: the column {heading}")
        return
    if not given and (splits := _splits_in(heading, cells)) is not None:
        # It may hold part of a folder train/ out for validation.
        labels.splits = checked_splits([*map(max, splits, labels.splits or splits)])
        return
    for line in (line for line, text in cells if not text):
        raise ContrastlabError(
            f"line {line}: it lacks a label of {heading}: add it, remove the image, or give "
            f"labels.{heading}: skip"
        )
    numbers = (
        None
        if given in ("classes", "exact_words")
        else _numbers(heading, cells, bool(given), semicolons)
    )
    is_remark = REMARK_HEADING.fullmatch(heading)
    is_count = numbers is not None and (np.diff(np.sort(numbers)) == 1).all()
    if not given and (
        is_id
        or is_remark
        or (are_distinct and len(texts) >= MANY and (numbers is None or is_count))
    ):
        kinds = ["skip", "classes"] + ["numbers"] * (numbers is not None)
        raise _doubt(heading, "may be no label, and would count in the scores", *kinds)
    if numbers is None:
        labels.add_words(heading, texts)
        return
    if not given and (numbers == numbers.round()).all() and len(set(numbers)) > MAX_CLASSES:
        doubt = f"has {len(set(numbers)):,} whole values, and a probe knows {MAX_CLASSES} classes"
        raise _doubt(heading, doubt, "numbers", "skip")
    labels.read_as[heading] = "numbers"
    labels.add(heading, numbers.tolist())


def _splits_in(heading: str, cells: Column) -> list[int] | None:
    """Returns each row's split, or None if the column is a label."""
    are_flags = all(text.lower() in FLAGS for _, text in cells)
    is_flag = FLAG_HEADING.fullmatch(heading) or (
        are_flags and split_in(heading, alone=True) is not None
    )
    if is_flag and (named := split_in(heading)) is not None:
        meanings = {True: named, False: TEST if named == TRAIN else TRAIN}
        found = [meanings[FLAGS[t.lower()]] if t.lower() in FLAGS else None for _, t in cells]
    else:
        found = [split_in(text) for _, text in cells]
        if heading.lower() != "split" and len(set(found) - {None}) < 2:
            return None
    if None in found:
        line, text = cells[found.index(None)]
        raise ContrastlabError(
            f"line {line}: {text!r} does not tell the split. Write train, validation or test in a "
            f"column `split`, or give labels.{heading}: classes if it is a label"
        )
    return [split for split in found if split is not None]


def _numbers(
    heading: str, cells: Column, required: bool, semicolons: bool
) -> NDArray[np.float64] | None:
    """A column holds numbers if three quarters of what is not missing looks like one."""
    import pandas as pd  # only here, as it would slow the start of every job

    texts = pd.Series([text for _, text in cells], dtype=object)
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float)
    alike = np.isfinite(numbers) | texts.str.fullmatch(LIKE_A_NUMBER)
    present = ~texts.str.casefold().isin(MISSING)
    if not (required or alike.sum() >= max(0.75 * present.sum(), 1)):
        return None
    for line, text in (cells[n] for n in np.flatnonzero(~np.isfinite(numbers))):
        raise ContrastlabError(
            f"line {line}: {text!r} is not a plain number, as most of {heading} is. Correct it, "
            "or remove the image"
        )
    commas, stops = ([cell for cell in cells if mark in cell[1]] for mark in ",.")
    # Where semicolons part the columns, a stop is usually for thousands.
    marked = commas or (stops if semicolons else [])
    if (commas and stops) or (marked and all(THOUSANDS.fullmatch(text) for _, text in marked)):
        raise ContrastlabError(
            f"line {marked[0][0]}: {marked[0][1]!r} may have decimals or thousands. Write "
            f"{heading} without a thousands separator, and with one kind of decimal mark"
        )
    return numbers
