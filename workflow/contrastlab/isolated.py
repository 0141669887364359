"""Processes for measuring in: each has the jobs' allocator settings, and a peak of its own."""

import multiprocessing
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from contrastlab.config.machine import tune_allocator
from contrastlab.errors import ContrastlabError


@contextmanager
def fresh_process() -> Iterator[ProcessPoolExecutor]:
    tune_allocator()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch"])
    try:
        with ProcessPoolExecutor(1, context) as process:
            yield process
    except BrokenProcessPool as error:
        raise ContrastlabError("a measuring process was killed: it may need more memory") from error


def peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round((peak if sys.platform == "darwin" else peak * 1024) / 1e6)
