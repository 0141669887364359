"""Gives a job its lock, log and checkpoint, and runs it."""

import argparse
import gc
import json
import logging
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from inspect import signature
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import NoReturn, get_type_hints

from filelock import Timeout
from pydantic import TypeAdapter

from contrastlab.config.machine import GpuUse
from contrastlab.errors import USER_ERRORS, error_message
from contrastlab.jobs.episodes import episodes_path
from contrastlab.jobs.names import require_planned_code
from contrastlab.jobs.specs import WatchSpec
from contrastlab.jobs.steps import code_of_step
from contrastlab.pipeline.activity import QUIET, announcing
from contrastlab.pipeline.folder import dropping_what_followed, error_file
from contrastlab.pipeline.stamps import last_log_line
from contrastlab.pipeline.timings import Work, note_timing
from contrastlab.progress import log
from contrastlab.storage.checkpoints import (
    FINISHED,
    SECONDS_BETWEEN,
    UNFINISHED,
    checkpointing,
    lock_of,
)
from contrastlab.storage.files import RESULTS
from contrastlab.storage.inputs import (
    SUFFIX,
    note_row_count,
    read_inputs,
    require_same_episodes,
    write_inputs,
)
from contrastlab.storage.locks import lock_at

DRAW_RESULT = "contrastlab.report.diagnostics:draw_result"


def parse(arguments: Sequence[str]) -> Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", help="a key of jobs/steps.py")
    parser.add_argument("arguments", type=json.loads, help="the entry point's arguments, as JSON")
    parser.add_argument("--stamp", help="a hash to write at the end of the log on success")
    parser.add_argument("--made", nargs="*", help="the files that the stamp vouches for")
    parser.add_argument("--work", type=json.loads, help="what its time is noted under, as JSON")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--log", type=Path, required=True, help="checkpoints are saved beside it")
    return parser.parse_args(arguments)


def main() -> None:
    gc.disable()  # garbage collection would slow the imports
    options = parse(sys.argv[1:])
    _log_to_terminal(options.log)
    try:
        with _locked(options.log), announcing(options.log):
            _log_to_file(options.log)
            _run(options)
    except USER_ERRORS as error:
        log.error("error: %s", error_message(error))
        _fail(options.log, error_message(error))
    except Exception as error:
        log.exception("unexpected error")
        _fail(options.log, f"unexpected error: {type(error).__name__}: {error}")


def _fail(job_log: Path, cause: str) -> NoReturn:
    with suppress(OSError):  # the disk may be full
        error_file(job_log).write_text(cause, encoding="utf-8")
    sys.exit(1)


def load_entry_point(step: str) -> Callable[..., None]:
    """Imports all of the step's code before checking it, so that no later edit can reach a job."""
    code: list[Callable[..., None]] = list(map(resolve_name, code_of_step(step)))
    require_planned_code(step)
    return code[0]


def _run(options: Namespace) -> None:
    entry = load_entry_point(options.step)
    gc.freeze()  # otherwise the collector scans all imported objects, taking a second at exit
    gc.enable()

    types, arguments, began = get_type_hints(entry), {}, time.monotonic()
    given, out = options.arguments | {"threads": options.threads}, Path(options.arguments["out"])
    for name in (name for name in signature(entry).parameters if name in given):
        value = given[name]
        if name == "device":
            choose_device = resolve_name("contrastlab.training.device:choose_device")
            use = GpuUse(**options.arguments.get("gpu", {}))
            arguments[name] = choose_device(value, options.threads, use)
        else:
            arguments[name] = TypeAdapter(types[name]).validate_python(value)
    is_resumed = any(options.log.with_suffix(end).exists() for end in (UNFINISHED, FINISHED))
    with ExitStack() as stack:
        if options.log.is_relative_to(RESULTS / "runs"):
            paths = [path for path in arguments.values() if isinstance(path, Path)]
            stack.enter_context(_recording_inputs(options.log, paths, is_forced=out.exists()))
        stack.enter_context(dropping_what_followed(out))
        seconds = float(os.getenv(SECONDS_BETWEEN, 300))
        stack.enter_context(checkpointing(options.log.with_suffix(UNFINISHED), seconds))
        if watch := options.arguments.get("watch"):
            watching = resolve_name("contrastlab.pipeline.live_curves:writing_curves")
            validation = options.arguments.get("validation")
            stack.enter_context(watching(WatchSpec(**watch), validation, options.log.parent))
        entry(**arguments)
    if options.log.is_relative_to(RESULTS / "runs") and out.suffix == ".csv":
        note_row_count(out)
    if "picture" in given:
        resolve_name(DRAW_RESULT)(out, given["picture"])
    if options.work and not is_resumed:
        note_timing(Work(*options.work), (time.monotonic() - began) * options.threads)
    if options.stamp:
        log.debug(last_log_line(options.stamp, arguments.get("spec"), options.made))


@contextmanager
def _recording_inputs(job_log: Path, paths: list[Path], is_forced: bool) -> Iterator[None]:
    """Stores the checksums of the job's episodes, unless its run has begun on other ones."""
    read_checksum = resolve_name("contrastlab.data.reader:read_checksum")  # tables need no h5py
    used = {path.parent.name: read_checksum(path) for path in paths if path.name == "episodes.h5"}
    seeds = "seed*" if job_log.stem == "train" else job_log.parts[3]
    trainings = Path(*job_log.parts[:3]).glob(f"{seeds}/train{SUFFIX}")
    begun = read_inputs(
        file
        for file in sorted(trainings)
        if any(file.parent.glob("*.pt")) or any(file.parent.glob(f"*{UNFINISHED}"))
    )
    stored = (Path(episodes_path(name)) for name in {*used, *chain(*begun.values())})
    here = {path: {path.parent.name: read_checksum(path)} for path in stored if path.exists()}
    require_same_episodes({} if is_forced else {**here, **begun})
    if used and not is_forced:
        write_inputs(job_log, used)
    yield
    if used and is_forced:  # until now, the old checksums described the old result
        write_inputs(job_log, used)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Locks the job. It could run twice after Snakemake is killed, or if SLURM requeues it."""
    lock = lock_at(lock_of(path))
    try:
        lock.acquire()
    except Timeout:
        log.info("waiting for another process that is running this job")
        lock.acquire(timeout=-1, poll_interval=0.5)
    try:
        yield
    finally:
        lock.release()


class _JobFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.kind = "warning: " if record.levelno == logging.WARNING else ""
        return super().format(record)


def _log_to_terminal(path: Path) -> None:
    # Jobs share the terminal, so each line is prefixed with its job's name.
    label = "/".join(path.with_suffix("").parts[2:] or [path.stem])
    handler = logging.StreamHandler()
    handler.setFormatter(
        _JobFormatter("[%(label)s] %(kind)s%(message)s", defaults={"label": label})
    )
    handler.setLevel(logging.CRITICAL if os.getenv(QUIET) else logging.INFO)
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    logging.raiseExceptions = False  # on a full disk, logging errors would hide the real error


def _log_to_file(path: Path) -> None:
    handler = logging.FileHandler(path, mode="w", encoding="utf-8")
    handler.setFormatter(_JobFormatter("%(asctime)s %(kind)s%(message)s"))
    log.addHandler(handler)
