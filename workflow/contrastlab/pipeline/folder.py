"""Manages results/: symlinks to scratch storage, the build lock, and checkpoint clean-up."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, Timeout

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.episodes import episodes_path
from contrastlab.jobs.graph import LARGE_FOLDERS, Graph, is_finished
from contrastlab.storage.checkpoints import FINISHED, UNFINISHED, lock_of
from contrastlab.storage.files import RESULTS
from contrastlab.storage.locks import lock_at

FOLDER_LOCK = RESULTS / ".lock"
SCRATCH_MARK = ".scratch"
"""Marks a folder that any number of working folders may keep their results in."""
RESULT_FILE = re.compile(
    r".*\.(pt|npz)|(episodes|patches-.*)\.h5|(choice|splits-.*)\.json|.*-\w{10}\.csv"
)
SOURCES = ("model.pt", "encoder.pt", "episodes.h5")
"""The other results in the folder of one of these are made from it."""


def link_scratch(scratch: Path | None) -> None:
    """Symlinks the large folders into `scratch`. The links remain if the setting is removed."""
    for link in (RESULTS / name for name in LARGE_FOLDERS):
        target = scratch and scratch.resolve() / link.name
        if link.is_symlink() and not link.exists():
            raise ContrastlabError(
                f"{link} links to {link.readlink()}, which is missing: mount it, or delete the link"
            )
        if target and link.resolve() != target:
            if link.is_symlink() and not any(link.iterdir()):
                link.unlink()
            if link.exists():
                raise ContrastlabError(
                    f"scratch: {link} is at {link.resolve()}: move that folder to {target}"
                )
            target.mkdir(parents=True, exist_ok=True)
            target.with_name(SCRATCH_MARK).touch()
            RESULTS.mkdir(exist_ok=True)
            link.symlink_to(target)


def is_result(file: Path) -> bool:
    """Whether a job writes this file only as it finishes, unlike a curve, log or checkpoint."""
    return bool(RESULT_FILE.fullmatch(file.name))


@contextmanager
def dropping_what_followed(result: Path) -> Iterator[None]:
    """If the block replaces a model or episodes with others, deletes what was made from the old.

    Snakemake redoes only what this build's targets need, and only if it is not stopped first.
    """
    before = result.name in SOURCES and result.exists() and _checksum(result)
    yield
    if before and before != _checksum(result):
        for file in [file for file in result.parent.rglob("*") if is_result(file)]:
            if file != result:
                file.unlink()


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def lock_folder() -> BaseFileLock:
    """Locks results/ until the lock is released or garbage-collected, or the process exits."""
    lock = lock_at(FOLDER_LOCK)
    try:
        lock.acquire()
    except Timeout:
        raise ContrastlabError(
            "a build is running in this folder: wait for it, or stop it"
        ) from None
    return lock


def delete_finished_checkpoints(graph: Graph) -> None:
    """Deletes finished jobs' checkpoints, once Snakemake can no longer delete their outputs."""
    for shards in RESULTS.glob("data/*/shards"):  # which Snakemake leaves if it was interrupted
        if shards.with_name("episodes.h5").exists():
            shutil.rmtree(shards)
    for name in LARGE_FOLDERS:
        for path in list((RESULTS / name).rglob(f"*{FINISHED}")):
            if lock_of(path).exists():
                path.unlink()
        # A job that was killed just after it wrote its output has not renamed its checkpoint.
        for path in list((RESULTS / name).rglob(f"*{UNFINISHED}")):
            if _is_of_finished_job(path, graph):
                path.unlink(missing_ok=True)


def _is_of_finished_job(checkpoint: Path, graph: Graph) -> bool:
    stem = checkpoint.stem.removeprefix(".").removesuffix(".partial")  # if it is half written
    job = graph.job_with_log(str(checkpoint.with_name(f"{stem}.log")))
    if job and job.rule == "collect_shard":  # whose output is deleted once it is merged
        return Path(episodes_path(job.folder)).exists()
    return bool(job and is_finished(job))


def error_file(log: Path) -> Path:
    """Returns where the job with this log leaves the cause of its failure."""
    return log.with_suffix(".error")
