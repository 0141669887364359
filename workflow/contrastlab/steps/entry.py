"""Turns a step's function into the command that its rule calls."""

import argparse
import gc
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_origin, get_type_hints

from pydantic import BaseModel

from contrastlab.errors import ContrastlabError
from contrastlab.progress import log


def run(step: Callable[..., None]) -> None:
    """Give each parameter a flag, and log to the terminal and to the file `--log`.

    Jobs arrive as JSON, and a list takes any number of paths.
    """
    gc.freeze()  # or the collector walks all that was imported, which takes a second at exit
    parser = argparse.ArgumentParser(description=step.__doc__, allow_abbrev=False)
    parser.add_argument("--log", type=Path, required=True)
    for name, kind in get_type_hints(step).items():
        if name != "return":
            parser.add_argument(f"--{name}", required=True, **_argument(kind))
    arguments = vars(parser.parse_args())

    log_file = _start_log(arguments.pop("log"))
    try:
        step(**arguments)
    except (ContrastlabError, OSError) as error:
        log.error("error: %s", error)
        sys.exit(1)
    except Exception:
        log.exception("unexpected error")
        sys.exit(1)
    finally:
        log_file.close()


def _argument(kind: Any) -> dict[str, Any]:
    if get_origin(kind) is list:
        return {"type": Path, "nargs": "*"}
    if get_origin(kind) is not None:  # a Literal
        return {"choices": kind.__args__}
    return {"type": kind.model_validate_json if issubclass(kind, BaseModel) else kind}


def _start_log(path: Path) -> logging.Handler:
    path.parent.mkdir(parents=True, exist_ok=True)
    to_file = logging.FileHandler(path, mode="w", encoding="utf-8")
    to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    # Jobs share the terminal, so each line says whose it is.
    label = "/".join(path.with_suffix("").parts[2:] or [path.stem])
    to_terminal = logging.StreamHandler()
    to_terminal.setFormatter(
        logging.Formatter("[%(label)s] %(message)s", defaults={"label": label})
    )
    log.addHandler(to_file)
    log.addHandler(to_terminal)
    log.setLevel(logging.INFO)
    return to_file
