"""Atomic writes, and the format name and version that every stored file carries."""

import csv
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from contrastlab.errors import DISK_FULL, ContrastlabError

T = TypeVar("T")


@dataclass(frozen=True)
class Format:
    """A stored format and the version that this release writes."""

    name: str
    version: int

    @property
    def header(self) -> dict[str, Any]:
        return {"format": self.name, "version": self.version}

    def check(self, header: Mapping[str, Any], path: Path) -> None:
        """Refuses a file of another kind, or from a later release."""
        if str(header.get("format")) != self.name:
            raise ContrastlabError(f"{path} is not a {self.name} file")
        version = str(header.get("version"))
        if not version.isdecimal():
            raise ContrastlabError(f"{path} is damaged: it has no format version")
        if int(version) > self.version:
            raise ContrastlabError(
                f"{path} has format version {version}, and this release reads up to "
                f"{self.version}: upgrade contrastlab"
            )


RESULTS = Path("results")
SUMMARY = Format("contrastlab.summary", 1)
RUN = Format("contrastlab.run", 1)
"""Here, so that reading a run's record needs no torch."""
LOGGED = "log/"
"""In a loss.csv, the start of a term that is no part of the loss."""
VALIDATION = Format("contrastlab.validation", 1)


def require_file(path: Path) -> None:
    if not path.is_file():
        raise ContrastlabError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Gives a temporary path, which replaces `path` once the block succeeds and is on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.errno in DISK_FULL:
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Writes what torch or HDF5 made in memory. Their own errors on a full disk are obscure."""
    with atomic_write(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with atomic_write(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            map(as_text, row) for row in [columns, *rows]
        )


def as_text(cell: Any) -> Any:
    """Puts a quote before a CSV cell that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and re.match(r"\s*(?![-+]?[\d.]+(e[-+]?\d+)?$)[-+=@].", cell)
    return f"'{cell}" if is_formula else cell


def write_json(path: Path, kind: Format, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({**kind.header, **content}, indent=2) + "\n")


def read_json(path: Path, kind: Format, parse: Callable[[Any], T], work: str) -> T:
    """Reads and parses a file. `work` ends the error "is damaged: delete it to ..."."""
    require_file(path)
    try:
        content = json.loads(path.read_bytes())
        kind.check(content, path)
        return parse(content)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ContrastlabError(f"{path} is damaged: delete it to {work} again") from error


def write_rows(
    path: Path, kind: Format, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Writes CSV in which each row names its format and version."""
    write_csv(path, (*columns, *kind.header), [(*row, *kind.header.values()) for row in rows])


def read_rows(path: Path, kind: Format, parse: Callable[[Mapping[str, str]], T]) -> list[T]:
    require_file(path)
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        for row in rows:
            kind.check(row, path)
        return [parse(row) for row in rows]
    except (KeyError, ValueError, csv.Error) as error:
        raise ContrastlabError(f"{path} is damaged ({error}): delete it to score again") from error


def mark_of_import(episodes: Path) -> Path:
    """Returns the empty file which says that readers that do not guess have made these episodes."""
    return episodes.with_name(f".{episodes.stem}.checked")
