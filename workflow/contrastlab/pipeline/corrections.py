"""Finds stored results that a bug fix in a later release has invalidated."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from contrastlab.jobs.names import renamings
from contrastlab.pipeline.folder import LARGE_FOLDERS
from contrastlab.storage.files import RESULTS


class Superseded(NamedTuple):
    path: Path
    replacement: Path
    why: str


def superseded(names: Iterable[str]) -> list[Superseded]:
    """Returns the folders and files that have an earlier name of one of these results."""
    renamed = {one.old: one for name in names for one in renamings(name)}
    found = []
    for path in _stored() if renamed else ():
        if one := renamed.get(path.name) or renamed.get(path.stem.removeprefix("scores-")):
            replacement = path.with_name(path.name.replace(one.old, one.current))
            found.append(Superseded(path, replacement, one.why))
    folders = {one.path for one in found}
    return [one for one in found if folders.isdisjoint(one.path.parents)]


def correction_notices(names: Iterable[str]) -> Iterator[str]:
    """Yields lines that say which results are still to be made again, and why."""
    waiting = [one for one in superseded(names) if not one.replacement.exists()]
    for why in dict.fromkeys(one.why for one in waiting):
        yield f"A fix invalidated these results, so they will be rebuilt when needed: {why}"
        yield from (f"  {one.path}" for one in waiting if one.why == why)
    if waiting:
        yield "The old ones stay where they are, and `contrastlab prune` lists them."


def _stored() -> list[Path]:
    patterns = [*(f"{kind}/*" for kind in LARGE_FOLDERS), "data/*/*", "runs/*/seed*/*"]
    found = sorted(path for pattern in patterns for path in RESULTS.glob(pattern))
    return [path for path in found if path.suffix != ".log"]
