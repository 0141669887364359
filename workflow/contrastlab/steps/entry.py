"""Turns a step's function into the command that its rule calls."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_origin, get_type_hints

from filelock import FileLock, Timeout
from pydantic import BaseModel

from contrastlab.errors import USER_ERRORS, error_message
from contrastlab.progress import log
from contrastlab.settings.fingerprint import VARIANTS, require_planned_code, step_of
from contrastlab.storage.checkpoints import SECONDS_BETWEEN, UNFINISHED, checkpointing, lock_of
from contrastlab.workspace.stamps import last_line


def run(step: Callable[..., None]) -> None:
    """Give each parameter a flag. The job's lock and checkpoint lie beside the file `--log`.

    Jobs arrive as JSON, and a list takes any number of paths.
    """
    gc.freeze()  # or the collector walks all that was imported, which takes a second at exit
    gc.enable()  # see __init__.py
    parser = argparse.ArgumentParser(description=step.__doc__, allow_abbrev=False)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--stamp", help="ends the log, if all goes well")
    for name, kind in get_type_hints(step).items():
        if name != "return":
            parser.add_argument(f"--{name}", required=True, **_argument(kind))
    arguments = vars(parser.parse_args())

    path, stamp = arguments.pop("log"), arguments.pop("stamp")
    _log_to_terminal(path)
    try:
        with _alone(path):
            _log_to_file(path)
            _require_planned_code(step, arguments.get("job") or arguments.get("kind"))
            with checkpointing(
                path.with_suffix(UNFINISHED), float(os.getenv(SECONDS_BETWEEN, 300))
            ):
                step(**arguments)
            if stamp:
                log.debug(last_line(stamp, arguments))
    except USER_ERRORS as error:
        log.error("error: %s", error_message(error))
        sys.exit(1)
    except Exception:
        log.exception("unexpected error")
        sys.exit(1)


def _require_planned_code(function: Callable[..., None], job: object) -> None:
    """All of the step's code is imported first, so that no later edit can reach this job."""
    name = function.__globals__["__spec__"].name.rpartition(".")[2]
    step = "collect" if name == "merge" else step_of(name, job)
    for root in VARIANTS.get(name, {}).get(step.partition("/")[2], []):
        resolve_name(root)
    require_planned_code(step)


def _argument(kind: Any) -> dict[str, Any]:
    if get_origin(kind) is list:
        return {"type": Path, "nargs": "*"}
    if get_origin(kind) is not None:  # a Literal
        return {"choices": kind.__args__}
    return {"type": kind.model_validate_json if issubclass(kind, BaseModel) else kind}


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """A job outlives a Snakemake that is killed, and SLURM can start a requeued one twice."""
    lock = FileLock(lock_of(path))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("waiting for another process that is running this job")
        lock.acquire(poll_interval=0.5)
    try:
        yield
    finally:
        lock.release()


def _log_to_terminal(path: Path) -> None:
    # Jobs share the terminal, so each line says whose it is.
    label = "/".join(path.with_suffix("").parts[2:] or [path.stem])
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("[%(label)s] %(message)s", defaults={"label": label}))
    handler.setLevel(logging.INFO)
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    logging.raiseExceptions = False  # on a full disk, the log's own failure would bury the cause


def _log_to_file(path: Path) -> None:
    handler = logging.FileHandler(path, mode="w", encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
