"""contrastlab merge: copies another folder's agents, data and runs into this one."""

import filecmp
import os
import shutil
from argparse import Namespace
from collections import Counter
from pathlib import Path

from contrastlab.data.reader import read_checksum
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.names import NAME
from contrastlab.pipeline.folder import is_result, lock_folder
from contrastlab.progress import log
from contrastlab.storage.files import RESULTS, atomic_write
from contrastlab.storage.inputs import SUFFIX, Checksums, read_inputs, require_same_episodes

# Two such folders are joined only if their results agree, so that scores stay with their weights.
UNITS = {"agents": "*", "data": "*", "runs": "*/seed*", "tunings": "*"}


def merge(options: Namespace) -> None:
    other = options.folder / RESULTS if (options.folder / RESULTS).is_dir() else options.folder
    units = [
        unit
        for kind, names in UNITS.items()
        for unit in sorted((other / kind).glob(names))
        if unit.is_dir() and not unit.name.startswith(".")
        # Only a scratch disk is a link, and it may lead to a folder with other things in it.
        if not (other / kind).is_symlink() or NAME.fullmatch(unit.relative_to(other).parts[1])
    ]
    if not units:
        raise ContrastlabError(
            f"{options.folder} has no runs or data: name a folder that a build ran in"
        )
    with lock_folder():
        _require_same_agents(other)
        require_same_episodes(_checksums(RESULTS) | _checksums(other))
        copied = Counter[str]()
        for unit in (unit.relative_to(other) for unit in units):
            theirs, target = _files_in(other, unit), RESULTS / unit
            lacking = _to_take(other / unit, theirs, target)
            # Results come last, so that an interrupted merge leaves nothing that looks finished.
            for file in sorted(lacking, key=lambda file: (is_result(file), file.suffix == ".csv")):
                with atomic_write(target / file) as scratch:
                    shutil.copy2(other / unit / file, scratch)
            copied[unit.parts[0] if lacking else "kept"] += bool(theirs)
    print(
        f"Copied {copied['runs']} seed(s), {copied['data']} data set(s), "
        f"{copied['agents']} agent(s) and {copied['tunings']} tuning(s). "
        f"{copied['kept']} were here already, and are unchanged."
    )


def _files_in(other: Path, unit: Path) -> list[Path]:
    """Returns them from `unit` on, without hidden files, and without what a link leads to."""
    files, real = [], (other / unit.parts[0]).resolve().joinpath(*unit.parts[1:])
    for folder, folders, names in os.walk(real):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(folder, name) for name in folders + names if not name.startswith(".")):
            if path.resolve() != path:
                log.warning("%s is behind a link, and is not copied", path)
            elif path.is_file():
                files.append(path.relative_to(real))
    return files


def _to_take(source: Path, theirs: list[Path], target: Path) -> list[Path]:
    """Returns their files that we lack, or that they have finished where ours stopped."""
    ours = {path.relative_to(target) for path in target.rglob("[!.]*") if path.is_file()}
    done, done_there = ({*filter(is_result, files)} for files in (ours, theirs))
    if ours and not done_there - done:
        return []
    shared = done & done_there
    agree = all(filecmp.cmp(source / file, target / file, shallow=False) for file in shared)
    if done and not (shared and agree):
        return []
    finished = {file.parent for file in done}
    return [file for file in theirs if file not in ours or file.parent not in finished]


def _require_same_agents(other: Path) -> None:
    for theirs in other.glob("agents/*/agent.pt"):
        ours = RESULTS / theirs.relative_to(other)
        if ours.exists() and not filecmp.cmp(ours, theirs, shallow=False):
            raise ContrastlabError(
                f"{ours} and {theirs} are different trainings, which collect different episodes: "
                "their runs cannot be compared"
            )


def _checksums(results: Path) -> dict[Path, Checksums]:
    data = {
        path: {path.parent.name: read_checksum(path)} for path in results.glob("data/*/episodes.h5")
    }
    return {**data, **read_inputs(sorted(results.glob(f"runs/*/**/*{SUFFIX}")))}
