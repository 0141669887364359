"""Takes what describes the user's own machine out of a file that is meant for others."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

MACHINE_KEYS = ("device", "threads", "jobs_per_gpu", "cudnn_autotune", "scratch", "slurm")
OUTSIDE_FOLDERS = re.compile(r"^([\w.]+=)?(/|~\w*/|\.\./)(.*/)?(?=[^/])")


def without_folders(value: Any) -> Any:
    """Cuts each path that leads out of the working folder down to its file's name."""
    if isinstance(value, dict):
        return {key: without_folders(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_folders, value))
    return OUTSIDE_FOLDERS.sub(r"\1", str(value)) if isinstance(value, str | Path) else value


def shareable_settings(
    given: Mapping[str, Any], preset: str, datasets: Collection[str]
) -> dict[str, Any]:
    """Returns the user's settings without experiments, and without other data and agents."""
    left_out = (*MACHINE_KEYS, "style", "agents_url", "experiments", "datasets", "methods")
    settings = {"preset": preset} | {k: value for k, value in given.items() if k not in left_out}
    if own := {k: one for k, one in (given.get("datasets") or {}).items() if k in datasets}:
        settings["datasets"] = own
    if agents := (given.get("full_atari") or {}).get("checkpoints"):
        used = {game: str(path) for game, path in agents.items() if f"{game}_full" in datasets}
        settings["full_atari"] = {**given["full_atari"], "checkpoints": used}
    return settings


def shareable_bytes(path: Path) -> bytes:
    """Returns a result's file, in which the paths of any JSON are `without_folders`."""
    content = path.read_bytes()
    if path.suffix != ".json" or not re.search(rb'"[/~.]', content):
        return content
    return (json.dumps(without_folders(json.loads(content)), indent=2) + "\n").encode()
