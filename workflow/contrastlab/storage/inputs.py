"""The checksums of the episodes that each job of a run has read, and its count of scores.

A data set's name says how it is collected. Two folders can still hold different episodes under
one name, as when each trained its agent on another kind of processor.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import Format, read_json, write_json
from contrastlab.storage.scores import require_whole

INPUTS = Format("contrastlab.inputs", 1)
SUFFIX = ".inputs.json"

Checksums = Mapping[str, str]
"""By the data set's name."""


def write_inputs(log: Path, checksums: Checksums) -> None:
    write_json(log.with_suffix(SUFFIX), INPUTS, {"episodes": checksums})


def note_row_count(scores: Path) -> None:
    """Stores how many rows a new file of scores has, beside the checksums of its episodes."""
    path = scores.with_suffix(SUFFIX)
    episodes = read_inputs([path]).get(path, {})
    write_json(path, INPUTS, {"episodes": episodes, "rows": _row_count(scores)})


def require_all_rows(scores: Path) -> None:
    if (path := scores.with_suffix(SUFFIX)).exists() and scores.exists():
        written = read_json(path, INPUTS, lambda content: content.get("rows"), "try")
        require_whole(scores, written in (None, _row_count(scores)))


def _row_count(scores: Path) -> int:
    return sum(bool(line.strip(b", ")) for line in scores.read_bytes().splitlines()) - 1


def read_inputs(files: Iterable[Path]) -> dict[Path, Checksums]:
    """Leaves out missing files, as runs of the first release have none."""
    found = (file for file in files if file.exists())
    return {
        f: read_json(f, INPUTS, lambda c: dict(c["episodes"]), "skip its check, and try")
        for f in found
    }


def inputs_behind(scores: Path) -> list[Path]:
    """Returns the files of checksums of these scores, and of the training that they judge."""
    return [*sorted(scores.parent.rglob(f"train{SUFFIX}")), scores.with_suffix(SUFFIX)]


def require_same_episodes(users: Mapping[Path, Checksums]) -> None:
    """Raises if two of these files have different checksums for a data set."""
    first: dict[str, Path] = {}
    for file, checksums in users.items():
        for name, checksum in checksums.items():
            if users[first.setdefault(name, file)][name] != checksum:
                raise ContrastlabError(
                    f"{first[name].parent} and {file.parent} come from different episodes, though "
                    f"both are called {name}, and cannot be compared. Move one of them away. To "
                    "share work, first give each machine the same data, with contrastlab merge"
                )
