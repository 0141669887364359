"""A record: the scores, curves and provenance of finished runs, without weights or frames.

Its folder mirrors results/, and record.json says which table each file belongs to. It has a
part for each preset, and for each change of settings that gives another version of a row.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, model_validator

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output, Row
from contrastlab.storage.files import Format, read_json, write_json
from contrastlab.storage.upgrades import upgraded_record

RECORD = Format("contrastlab.record", 5)
INDEX = "record.json"


class Record(BaseModel):
    """A part of a record, in which each row has one version."""

    preset: str
    outputs: dict[str, Output] = {}
    """By their names in results/, and with only the rows of which something has finished."""
    files: dict[str, list[str]] = {}
    """For each file of scores, the files that go with it: its curve, its data's summary..."""
    figures: list[str] = []
    """Pictures that cannot be drawn from scores, and their captions."""
    settings: list[dict[str, Any]] = []
    """Of each build that was recorded."""

    @model_validator(mode="after")
    def _stays_in_its_folder(self) -> Self:
        names = [self.preset, *self.outputs, *(output.name for output in self.outputs.values())]
        for path in map(Path, [*names, *self.all_files()]):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"{path} lies outside the record")
        return self

    def all_files(self) -> set[str]:
        return {*self.files, *self.figures, *(n for group in self.files.values() for n in group)}

    def holds(self, path: str) -> bool:
        """Returns whether the record has this file of scores."""
        return path in self.files


def place_of(row: Row) -> str:
    """Returns what makes two rows the same row of a table."""
    labels = [row.dataset, row.frame_skip, row.method, row.slots, row.beta, row.negatives]
    return repr([*labels, row.swept, bool(row.tuning)])


def files_of(row: Row) -> tuple[str | None, ...]:
    return row.run, row.file, *row.more_files


def files_in_record(parts: Sequence[Record]) -> set[str]:
    return {name for part in parts for name in part.all_files()}


def write_record(folder: Path, parts: Sequence[Record]) -> None:
    content = [part.model_dump(mode="json", exclude_defaults=True) for part in parts]
    write_json(folder / INDEX, RECORD, {"parts": content})


def read_record(folder: Path) -> list[Record]:
    """Returns the record's parts."""
    if not (folder / INDEX).exists():
        raise ContrastlabError(
            f"there is no record in {folder}: name the folder of one. Ours is not installed, and "
            "is results/recorded in a clone of contrastlab"
        )
    parts = read_json(folder / INDEX, RECORD, _parse, "record the runs")
    for name in sorted(files_in_record(parts)):
        if not (folder / name).is_file():
            raise ContrastlabError(f"{folder / name} is missing from the record: restore it")
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise ContrastlabError(f"{folder / name} links to a file outside the record")
    return parts


def _parse(content: dict[str, Any]) -> list[Record]:
    first, *others = map(Record.model_validate, upgraded_record(content))
    return [first, *others]
