"""The labels of a folder of images: from its labels.csv, or else from its subfolders' names."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.own_splits import TEST, TRAIN, checked_splits, split_in, splits_of
from contrastlab.data.episodes import MAX_CLASSES
from contrastlab.data.sources.source import some
from contrastlab.errors import ContrastlabError

MAX_BYTES = 10**8
HEADER_WITHIN = 50  # lines
FILE_HEADING = re.compile(r"(file|image|img)s?[ _]?(name|path)?|path", re.IGNORECASE)
INDEX_HEADING = re.compile(
    r"Unnamed: [\d.]+|index|level_0|\.\.\.1", re.IGNORECASE
)  # of pandas or R
FLAG_HEADING = re.compile(r"is[ _]?(\w+)", re.IGNORECASE)  # as in fastai's is_valid
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "inf", "-inf"}
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?", re.ASCII | re.IGNORECASE)
LIKE_A_NUMBER = re.compile(r"\W*\d[\d.,'\u2019\s]*\W*")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class Labels:
    values: NDArray[np.float64]
    """(images, variables)"""
    file: Path | None = None
    variables: list[str] = field(default_factory=list)
    classes: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    splits: list[int] = field(default_factory=list)

    def add(self, variable: str, values: Sequence[float]) -> None:
        self.variables.append(variable)
        self.values = np.column_stack([self.values, values])

    def add_words(self, variable: str, words: Sequence[str]) -> None:
        keys = list(map(_class_of, words))
        if len(classes := sorted(set(keys))) > MAX_CLASSES:
            raise ContrastlabError(
                f"{variable} has {len(classes):,} classes, and a probe knows {MAX_CLASSES}: "
                "merge or remove them"
            )
        spellings = Counter(key for key, _ in set(zip(keys, words, strict=True)))
        if mixed := [key for key in classes if spellings[key] > 1]:
            self.notes.append(f"{variable}: all spellings count as one class of {some(mixed)}")
        if doubtful := [key for key in classes if key in MISSING]:
            self.notes.append(
                f"{variable}: {some(doubtful)} is read as a class, not as a missing label"
            )
        self.classes[variable] = classes
        self.add(variable, np.searchsorted(classes, keys).tolist())


def _class_of(word: str) -> str:
    """Ignores spacing, invisible characters and a final stop, and case except in one letter."""
    spaced = " ".join(unicodedata.normalize("NFKC", word).split())
    text = "".join(filter(str.isprintable, spaced))
    text = text.rstrip(".,; ") or text
    return text if len(text) == 1 else text.casefold()


def labels_of(folder: Path, images: Sequence[Path], others: Sequence[Path]) -> Labels:
    names = [_path(image.relative_to(folder).as_posix()) for image in images]
    labels = Labels(np.empty((len(names), 0)), _labels_file(folder, others))
    labels.splits = splits_of(names)
    if not labels.file:
        _add_folders(labels, names)
        return labels
    try:
        _add_columns(labels, labels.file, names)
    except (ContrastlabError, csv.Error) as error:
        raise ContrastlabError(f"{labels.file}: {error}") from error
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
        folders = [[part for n, part in enumerate(parts) if n not in levels] for parts in folders]
    words = list(map("/".join, folders))
    if len(set(words)) > 1:
        if "" in words:
            raise ContrastlabError(
                f"{names[words.index('')]} is in no class's folder, and other images are: move it, "
                "or write a labels.csv"
            )
        labels.add_words("folder", words)


def _add_columns(labels: Labels, path: Path, names: list[str]) -> None:
    delimiter, header, rows = _table(path)
    places = [n for n, heading in enumerate(header) if FILE_HEADING.fullmatch(heading)]
    place = min(places, key=lambda n: header[n].lower() != "file")
    columns = [
        n
        for n, heading in enumerate(header)
        if n != place and heading and not INDEX_HEADING.fullmatch(heading)
    ]
    if skipped := [
        header[n] or "the first"
        for n in range(len(header))
        if n not in (place, *columns) and (header[n] or not n)
    ]:
        labels.notes.append(f"skipped as an index: the column {some(skipped)}")
    headings = [header[n] for n in columns]
    if not headings or len(set(headings)) < len(headings):
        raise ContrastlabError(
            f"it needs a column for each label, each with its own name, and has {some(header)}"
        )

    found, unknown, images = dict[str, tuple[int, list[str]]](), [], _Images(names)
    for line, row in rows:
        if extra := [
            cell for n, cell in enumerate(row) if n and cell and not "".join(header[n : n + 1])
        ]:
            raise ContrastlabError(
                f"line {line} has {extra[0]!r} under no heading: name the column, or put a "
                f"value with {delimiter!r} in quotes"
            )
        row += [""] * len(header)
        cells = [row[n] for n in columns]
        if not (name := images.named(row[place])):
            unknown.append(row[place] or f"line {line}")
        elif found.setdefault(name, (line, cells))[1] != cells:
            raise ContrastlabError(
                f"lines {found[name][0]} and {line} give different labels to {name}"
            )
    if unknown:
        labels.notes.append(f"skipped rows that name no image: {some(unknown)}")
    for name in (name for name in names if name not in found):
        hint = f". These rows name no image: {some(unknown, 3)}" if unknown else ""
        raise ContrastlabError(f"it lacks a label of {name}{hint}")
    for number, heading in enumerate(headings):
        column = [(found[name][0], found[name][1][number]) for name in names]
        if (splits := _splits_in(heading, column)) is None:
            _add_column(labels, heading, column, delimiter)
        else:  # it may hold part of a folder train/ out for validation
            labels.splits = checked_splits([*map(max, splits, labels.splits or splits)])


def _splits_in(heading: str, cells: list[tuple[int, str]]) -> list[int] | None:
    """Returns each row's split, or None if the column is a label."""
    flag = FLAG_HEADING.fullmatch(heading)
    if flag and (named := split_in(flag[1], alone=True)) is not None:
        meanings = {True: named, False: TEST if named == TRAIN else TRAIN}
        found = [meanings[FLAGS[t.lower()]] if t.lower() in FLAGS else None for _, t in cells]
    else:
        found = [split_in(text, alone=True) for _, text in cells]
        if heading.lower() != "split" and (None in found or len(set(found)) < 2):
            return None
    if None in found:
        line, text = cells[found.index(None)]
        raise ContrastlabError(
            f"line {line}: {text!r} does not tell the split. Write train, validation or test in a "
            f"column `split`, or rename {heading} if it is a label"
        )
    return [split for split in found if split is not None]


def _table(path: Path) -> tuple[str, list[str], Iterator[tuple[int, list[str]]]]:
    """Returns the delimiter, the header, and each later row with its line number."""
    if path.stat().st_size > MAX_BYTES:
        raise ContrastlabError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise ContrastlabError('it is not UTF-8 text: save it as "CSV UTF-8"') from error
    lines = text.split("\n", HEADER_WITHIN)
    for skipped, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in ",;\t|":
            header = [
                cell.strip()
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if sum(map(bool, header)) > 1 and any(map(FILE_HEADING.fullmatch, header)):
                body = io.StringIO("\n".join(lines[skipped + 1 :]))
                reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
                rows = (
                    (skipped + 1 + reader.line_num, [cell.strip() for cell in row])
                    for row in reader
                )
                return (
                    delimiter,
                    header,
                    ((n, row) for n, row in rows if any(row) and row != header),
                )
    raise ContrastlabError(
        "it needs a header with a column `file` and one for each label, apart by commas, "
        f"semicolons or tabs, and starts with {text.strip()[:60].partition(chr(10))[0]!r}"
    )


class _Images:
    """Finds the image that a row names, by its path, by a longer path or by its file's name."""

    def __init__(self, names: list[str]) -> None:
        self._exact, self._loose = set(names), dict[str, set[str]]()
        for name in names:
            whole, base = name.casefold(), name.casefold().rpartition("/")[2]
            for key in (whole, base, whole.rpartition(".")[0], base.rpartition(".")[0]):
                self._loose.setdefault(key, set()).add(name)

    def named(self, given: str) -> str | None:
        parts = _path(given).split("/")
        for first in range(len(parts)):
            if (end := "/".join(parts[first:])) in self._exact:
                return end
            fitting = self._loose.get(end.casefold(), set())
            # A row for cats/1.png must not label dogs/1.png.
            if len(fitting) == 1 and not (first and min(fitting).count("/") > end.count("/")):
                return min(fitting)
        return None


def _path(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\\", "/").removeprefix("./"))


def _add_column(labels: Labels, heading: str, cells: list[tuple[int, str]], delimiter: str) -> None:
    """A column holds numbers if three quarters of what is not missing looks like one."""
    texts = [text for _, text in cells]
    present = [text for text in texts if text and text.casefold() not in MISSING]
    numbers = sum(bool(NUMBER.fullmatch(text) or LIKE_A_NUMBER.fullmatch(text)) for text in present)
    is_numeric = numbers > 0 and numbers >= 0.75 * len(present)
    for line, text in cells:
        if not text or (is_numeric and not NUMBER.fullmatch(text)):
            problem = (
                f"{text!r} is not a plain number, as most of {heading} is"
                if text
                else f"it lacks a label of {heading}"
            )
            raise ContrastlabError(f"line {line}: {problem}. Correct it, or remove the image")
    if not is_numeric:
        labels.add_words(heading, texts)
        return
    marked = [(line, text) for line, text in cells if "," in text or "." in text]
    marks = {mark for _, text in marked for mark in ",." if mark in text}
    doubtful = marks == {","} or (marks == {"."} and delimiter == ";")
    if len(marks) > 1 or (doubtful and all(THOUSANDS.fullmatch(text) for _, text in marked)):
        line, text = next((one for one in marked if "," in one[1]), marked[0])
        raise ContrastlabError(
            f"line {line}: {text!r} may have decimals or thousands. Write {heading} without a "
            "thousands separator, and with one kind of decimal mark"
        )
    labels.add(heading, [float(text.replace(",", ".")) for text in texts])
