"""Tells whether a table or figure is up to date. Its log ends with a hash of its inputs.

Snakemake's own check uses modification times and metadata in .snakemake/, so in a copied folder a
stale table would look up to date.
"""

import hashlib
from pathlib import Path

from contrastlab.jobs.graph import Graph, Job
from contrastlab.jobs.names import planned_digest, short_hash
from contrastlab.jobs.outputs import Output
from contrastlab.storage.files import RESULTS


def stamp_of(job: Job) -> str:
    """Returns a hash of the job's code and arguments."""
    return short_hash(planned_digest(job.step) + job.arguments())


def last_log_line(stamp: str, output: Output | None) -> str:
    """Returns the stamp and a hash of the score files, which can change if a run is retrained."""
    digest = hashlib.sha256()
    for path in output.paths() if output else ():
        if not path.endswith(".h5"):  # too large to read at every build
            digest.update((RESULTS / path).read_bytes())
    return f"made from {stamp} and {digest.hexdigest()[:10]}"


def is_current(job: Job, graph: Graph) -> bool:
    """Returns whether the job's files, and the tables that it reads, are up to date."""
    try:
        expected = f"{last_log_line(stamp_of(job), job.spec)}\n".encode()
        if not (Path(job.output).exists() and Path(job.log).read_bytes().endswith(expected)):
            return False
    except FileNotFoundError:
        return False
    return all(is_current(graph[path], graph) for path in job.after if path in graph.lazy_jobs)
