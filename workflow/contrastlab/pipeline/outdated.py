"""Tells whether today's code could reuse a stored result, under any settings."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from contrastlab.config.custom import CustomFunction
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.names import kept_runs, result_name
from contrastlab.jobs.stored_specs import own_code, training_step
from contrastlab.storage.files import RUN, read_json


def holds_no_work(folder: Path) -> bool:
    """Whether it has only what a job that failed at once leaves: locks, logs and notes."""
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return all(
        path.suffix in (".lock", ".log", ".error") or path.name.endswith(".inputs.json")
        for path in files
    )


def name_today(folder: Path) -> str:
    """Returns the name that today's code gives a training's stored settings, or "" if it has none.

    A result whose settings cannot be read is taken to keep its name.
    """
    if folder.name in kept_runs().values():
        return folder.name
    for path in sorted([*folder.glob("run.json"), *folder.glob("seed*/run.json")]):
        with suppress(ContrastlabError):
            return read_json(path, RUN, lambda run: _name_of(folder, run["settings"]), "train")
    return folder.name


def _name_of(folder: Path, stored: dict[str, Any]) -> str:
    custom = (function := own_code(stored)) and CustomFunction(**function)
    if custom and custom.code not in map(custom.code_now, (False, True)):
        return ""
    return result_name(folder.name.rpartition("-")[0], training_step(stored), stored)
