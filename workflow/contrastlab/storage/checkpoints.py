"""Lets a long job go on from where it was stopped.

A job is one or more stages, such as the two trainings of the autoencoder. Each keeps its state
in the job's checkpoint: every few minutes, when the job is told to stop, and when the stage ends.
"""

import json
import signal
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from contrastlab.errors import ContrastlabError
from contrastlab.progress import log
from contrastlab.storage.files import Format, atomic_write

CHECKPOINT = Format("contrastlab.checkpoint", 1)
SECONDS_BETWEEN = "CONTRASTLAB_CHECKPOINT_SECONDS"
"""The variable through which the workflow passes `checkpoint_minutes`."""

UNFINISHED, FINISHED = ".checkpoint", ".finished"
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def lock_of(path: Path) -> Path:
    """Returns the lock file of the job with this log or checkpoint."""
    return path.with_name(f".{path.stem}.lock")


class Interrupted(ContrastlabError):
    pass


class Checkpoint:
    """A zip file, for its checksums, with a member for each stage."""

    def __init__(self, path: Path, seconds_between: float) -> None:
        self.path, self.seconds_between = path, seconds_between
        self.stages: dict[str, bytes] = {}
        self.begun = self.resumed = 0
        self.earlier_seconds = 0.0
        self.began = self.saved_at = time.monotonic()
        if path.with_suffix(FINISHED).exists():
            path.with_suffix(FINISHED).replace(path)
        if path.exists():
            self._read()
            log.info("continuing from %s", path)

    def _read(self) -> None:
        try:
            with zipfile.ZipFile(self.path) as file:
                self.stages = {name: file.read(name) for name in file.namelist()}
            header = json.loads(self.stages.pop("header.json"))
            CHECKPOINT.check(header, self.path)
            self.earlier_seconds, self.resumed = header["seconds"], header["resumed"] + 1
            if header["stages"] != list(self.stages):
                raise ValueError("a stage is missing")
        except (ContrastlabError, PermissionError):
            raise
        except Exception as error:  # a damaged file fails in whichever way its bytes lead to
            raise ContrastlabError(
                f"{self.path} is damaged: delete it to start this one job again"
            ) from error

    def save(self) -> None:
        seconds = self.earlier_seconds + time.monotonic() - self.began
        header = {**CHECKPOINT.header, "seconds": seconds, "resumed": self.resumed}
        header["stages"] = list(self.stages)
        with atomic_write(self.path) as scratch, zipfile.ZipFile(scratch, "w") as file:
            for name, content in {
                "header.json": json.dumps(header).encode(),
                **self.stages,
            }.items():
                file.writestr(name, content)
        self.saved_at = time.monotonic()


current_checkpoint: ContextVar[Checkpoint | None] = ContextVar("checkpoint", default=None)


@contextmanager
def checkpointing(path: Path, seconds_between: float) -> Iterator[None]:
    """Stages that run inside this block are kept in `path`. Outside one, nothing is kept."""
    token = current_checkpoint.set(Checkpoint(path, seconds_between))
    try:
        yield
    finally:
        current_checkpoint.reset(token)
    # Not deleted yet: if time runs out just now, Snakemake deletes the outputs.
    if path.exists():
        path.replace(path.with_suffix(FINISHED))


class CheckpointPart:
    def __init__(self, state: Callable[[], bytes]) -> None:
        self._state, self._checkpoint, self.stop_requested = state, current_checkpoint.get(), False
        self.saved: bytes | None = None
        """The state to go on from."""
        if self._checkpoint:
            self._checkpoint.begun += 1
            self._name = f"stage{self._checkpoint.begun}"
            self.saved = self._checkpoint.stages.get(self._name)

    def save_if_due(self, save: bool = False) -> None:
        """Saves the state if due, and stops the job after a signal. Call it between steps."""
        if not (checkpoint := self._checkpoint):
            return
        stop = self.stop_requested
        if save or stop or time.monotonic() - checkpoint.saved_at >= checkpoint.seconds_between:
            checkpoint.stages[self._name] = self._state()
            checkpoint.save()
        if stop:
            raise Interrupted("interrupted, with a checkpoint: run again to continue")


@contextmanager
def resumable(state: Callable[[], bytes]) -> Iterator[CheckpointPart]:
    stage = CheckpointPart(state)

    def note(*_: object) -> None:
        stage.stop_requested = True

    usual = {
        number: signal.signal(number, note) for number in STOP_SIGNALS if current_checkpoint.get()
    }
    try:
        yield stage
        stage.save_if_due(save=True)
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if stage.stop_requested:  # during that last save
        stage.save_if_due()
