"""Reads labels.csv into columns, with a cell for each image."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from contrastlab.data.sources.source import some
from contrastlab.errors import ContrastlabError

MAX_BYTES = 10**8
HEADER_WITHIN = 50  # lines
FILE_HEADING = re.compile(r"(file|image|img)s?[ _]?(name|path)?|path", re.IGNORECASE)
HEADER = re.compile(rf"""(^|[,;\t|])[" ]*({FILE_HEADING.pattern})[" ]*([,;\t|]|$)""", re.IGNORECASE)

Column = list[tuple[int, str]]
"""Each image's line and cell."""


def read_columns(path: Path, names: list[str], notes: list[str]) -> tuple[str, dict[str, Column]]:
    """Returns the separator, and each column but that of the files."""
    separator, header, rows = _table(path)
    places = [n for n, heading in enumerate(header) if FILE_HEADING.fullmatch(heading)]
    place = min(places, key=lambda n: header[n].lower() != "file")
    header[0] = header[0] or "Unnamed: 0"  # as pandas calls it
    columns = {heading: n for n, heading in enumerate(header) if heading and n != place}
    if not columns or len(columns) < sum(map(bool, header)) - 1:
        raise ContrastlabError(
            f"it needs a column for each label, each with its own name, and has {some(header)}"
        )
    found, unknown, images = dict[str, tuple[int, list[str]]](), [], _Images(names)
    for line, row in rows:
        if extra := [cell for n, cell in enumerate(row) if cell and not any(header[n : n + 1])]:
            raise ContrastlabError(
                f"line {line} has {extra[0]!r} under no heading: name the column, or put a "
                "value that holds the separator in quotes"
            )
        row += [""] * len(header)
        cells = [row[n] for n in columns.values()]
        if not (name := images.named(row[place])):
            unknown.append(row[place] or f"line {line}")
        elif found.setdefault(name, (line, cells))[1] != cells:
            raise ContrastlabError(
                f"lines {found[name][0]} and {line} give different labels to {name}"
            )
    if unknown:
        notes.append(f"skipped {len(unknown):,} row(s) that name no image: {some(unknown)}")
    for name in (name for name in names if name not in found):
        hint = f". These rows name no image: {some(unknown, 3)}" if unknown else ""
        raise ContrastlabError(f"it lacks a label of {name}{hint}")
    return separator, {
        heading: [(found[name][0], found[name][1][number]) for name in names]
        for number, heading in enumerate(columns)
    }


def _table(path: Path) -> tuple[str, list[str], Iterator[tuple[int, list[str]]]]:
    """Returns the separator, the header, which may follow a title, and each numbered row."""
    if path.stat().st_size > MAX_BYTES:
        raise ContrastlabError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n", HEADER_WITHIN)
    except UnicodeError as error:
        raise ContrastlabError('it is not UTF-8 text: save it as "CSV UTF-8"') from error
    for skipped, line in enumerate(lines[:HEADER_WITHIN]):
        # What stands beside the heading of the files is the separator.
        if (found := HEADER.search(line)) and (separator := found[5] or found[1]):
            body = io.StringIO("\n".join(lines[skipped:]))
            reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
            rows = ((skipped + reader.line_num, [cell.strip() for cell in row]) for row in reader)
            first = next(rows)[1]
            if sum(map(bool, first)) > 1 and any(map(FILE_HEADING.fullmatch, first)):
                return (
                    separator,
                    [*first],
                    ((n, row) for n, row in rows if any(row) and row != first),
                )
    raise ContrastlabError(
        "it needs a header with a column `file` and one for each label, apart by commas, "
        f"semicolons or tabs, and starts with {next(filter(str.strip, lines), '')[:60]!r}"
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
        parts = image_name(given).split("/")
        for first in range(len(parts)):
            if (end := "/".join(parts[first:])) in self._exact:
                return end
            fitting = self._loose.get(end.casefold(), set())
            # A row for cats/1.png must not label dogs/1.png.
            if len(fitting) == 1 and not (first and min(fitting).count("/") > end.count("/")):
                return min(fitting)
        return None


def image_name(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\\", "/").removeprefix("./"))
