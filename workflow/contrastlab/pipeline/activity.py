"""What is running in this folder. A build and its jobs leave notes in results/.running/."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.names import short_hash
from contrastlab.pipeline.folder import FOLDER_LOCK, error_file
from contrastlab.progress import Progress, displaying_progress
from contrastlab.storage.checkpoints import lock_of
from contrastlab.storage.files import RESULTS, Format, read_json, write_json
from contrastlab.storage.locks import is_held

NOTE = Format("contrastlab.running", 1)
NOTES = RESULTS / ".running"
BUILD_NOTE = NOTES / "build.json"
SECONDS_BETWEEN_NOTES = 1
QUIET = "CONTRASTLAB_QUIET"
"""If this variable is set, jobs write only to their logs, as a display shows them."""


class RunningJob(BaseModel):
    log: str
    unit: str = ""
    done: int = 0
    total: int = 0
    seconds_left: float | None = None

    @property
    def position(self) -> str:
        return f"{self.unit} {self.done:,} of {self.total:,}" if self.total else ""


class RunningBuild(BaseModel):
    overrides: dict[str, Any]
    outputs: list[str]
    seconds: dict[str, float] = {}
    """The estimated time of each job, by its log."""


@contextmanager
def announcing(job_log: Path) -> Iterator[None]:
    """Keeps a note of this job, with its latest step, while the block runs."""
    path, due = NOTES / f"job-{short_hash(str(job_log))}.json", 0.0

    def write(**state: Any) -> None:
        with suppress(OSError):  # a full disk is for the job itself to report
            write_json(path, NOTE, RunningJob(log=str(job_log), **state).model_dump())

    def note(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + SECONDS_BETWEEN_NOTES
            names = ("unit", "done", "total", "seconds_left")
            write(**{name: getattr(progress, name) for name in names})

    write()
    try:
        with displaying_progress(note):
            yield
    finally:
        path.unlink(missing_ok=True)


def running_jobs() -> dict[str, RunningJob]:
    """Returns them by their logs. A job that was killed leaves its note, but not its lock."""
    found = []
    for path in NOTES.glob("job-*.json"):
        with suppress(ContrastlabError, OSError):  # it has just ended
            found.append(read_json(path, NOTE, RunningJob.model_validate, "run it"))
    return {job.log: job for job in found if is_held(lock_of(Path(job.log)))}


def announce_build(note: RunningBuild) -> None:
    write_json(BUILD_NOTE, NOTE, note.model_dump(mode="json"))


def running_build() -> RunningBuild | None:
    if not (BUILD_NOTE.exists() and is_held(FOLDER_LOCK)):
        return None
    return read_json(BUILD_NOTE, NOTE, RunningBuild.model_validate, "build")


def failure_of(job_log: str) -> str | None:
    """Returns why the job failed when it last ran. One that was interrupted has not failed."""
    try:
        cause = error_file(Path(job_log)).read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
    return None if cause.startswith("interrupted") else cause
