"""Tells whether a table or figure is up to date. Its log ends with a hash of its files.

Snakemake's own check uses modification times and metadata in .snakemake/, so in a copied folder a
stale table would look up to date.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from contrastlab.jobs.graph import Graph, Job
from contrastlab.jobs.names import planned_digest, short_hash
from contrastlab.jobs.outputs import Output
from contrastlab.storage.files import RESULTS, write_text


def stamp_of(job: Job) -> str:
    """Returns a hash of the job's code and arguments."""
    return short_hash(planned_digest(job.step) + job.arguments())


def last_log_line(stamp: str, output: Output | None, made: Iterable[str]) -> str:
    """Returns the stamp, and a hash of the job's scores and of the files that it `made`."""
    digest = hashlib.sha256()
    for path in [
        *(RESULTS / path for path in (output.paths() if output else ())),
        *map(Path, made),
    ]:
        if path.suffix != ".h5":  # too large to read at every build
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return f"made from {stamp} and {digest.hexdigest()[:10]}"


def is_current(job: Job, graph: Graph) -> bool:
    """Returns whether the job's files, and the tables that it reads, are up to date."""
    try:
        expected = f"{last_log_line(stamp_of(job), job.spec, job.files)}\n".encode()
        if not Path(job.log).read_bytes().endswith(expected):
            return False
    except FileNotFoundError:
        return False
    return all(is_current(graph[path], graph) for path in job.needs() if path in graph.lazy_jobs)


def mark_current(job: Job) -> None:
    """Does for a table or figure what `snakemake --touch` promises, if its files are all there."""
    with suppress(FileNotFoundError):
        write_text(Path(job.log), f"{last_log_line(stamp_of(job), job.spec, job.files)}\n")
