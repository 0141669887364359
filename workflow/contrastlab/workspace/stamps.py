"""Tells whether a table or figure is up to date. Its job's log ends in what it was made from."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Their content counts too: a run that was deleted and trained again may score differently.
WATCHED = ("scores", "probes", "tables", "views")


def last_line(stamp: str, inputs: Mapping[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in WATCHED:
        for path in inputs.get(name, ()):
            digest.update(Path(path).read_bytes())
    return f"made from {stamp} and {digest.hexdigest()[:10]}"


def is_current(log: Path, stamp: str, inputs: Mapping[str, Any]) -> bool:
    try:
        return log.read_bytes().endswith(f"{last_line(stamp, inputs)}\n".encode())
    except FileNotFoundError:
        return False
