"""A record: the scores, curves and provenance of finished runs, with no weights and no frames.

Its folder mirrors results/, and record.json says which table each file belongs to.
"""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, model_validator

from contrastlab.errors import ContrastlabError
from contrastlab.settings.bvsdim.jobs import OutputJob
from contrastlab.settings.experiments.jobs import ExperimentJob
from contrastlab.settings.jobs import ReportJob
from contrastlab.storage.files import Format, read_json, write_json
from contrastlab.workspace.paths import AnyJob

RECORD = Format("contrastlab.record", 1)
INDEX = "record.json"


class Record(BaseModel):
    preset: str
    outputs: dict[str, ReportJob | OutputJob | ExperimentJob] = {}
    """By their names in results/, and with only the rows of which something has finished."""
    files: dict[str, list[str]] = {}
    """For each file of scores, the files that go with it: its curve, its data's summary..."""
    at_scale: dict[str, list[str]] = {}
    """For each output, the runs whose every setting is the paper's."""
    figures: list[str] = []
    """Pictures that cannot be drawn from scores."""
    settings: list[dict[str, Any]] = []
    """Of each build that was recorded."""

    @model_validator(mode="after")
    def _stays_in_its_folder(self) -> Self:
        for path in map(Path, [*self.outputs, *self.all_files()]):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"{path} lies outside the record")
        return self

    def all_files(self) -> set[str]:
        return {*self.files, *self.figures, *(n for group in self.files.values() for n in group)}

    def holds(self, path: Path) -> bool:
        """For a path from the record's root."""
        return path.as_posix() in self.files

    def save(self, folder: Path) -> None:
        write_json(folder / INDEX, RECORD, self.model_dump(mode="json"))


def read_record(folder: Path) -> Record:
    record = read_json(folder / INDEX, RECORD, Record.model_validate, "record the runs")
    for name in sorted(record.all_files()):
        if not (folder / name).is_file():
            raise ContrastlabError(f"{folder / name} is missing from the record: restore it")
    return record


def parts_of(job: AnyJob) -> tuple[Any, ...]:
    """Its rows, entries or lines."""
    return getattr(job, field_of(job))  # type: ignore[no-any-return]


def field_of(job: AnyJob) -> str:
    return {ReportJob: "rows", OutputJob: "entries", ExperimentJob: "lines"}[type(job)]
