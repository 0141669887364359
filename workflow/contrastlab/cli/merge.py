"""contrastlab merge: copies another folder's agents, data and runs into this one."""

import filecmp
import shutil
from argparse import Namespace
from collections import Counter
from pathlib import Path

from contrastlab.data.reader import read_checksum
from contrastlab.errors import ContrastlabError
from contrastlab.pipeline.folder import lock_folder
from contrastlab.storage.files import RESULTS
from contrastlab.storage.inputs import SUFFIX, Checksums, read_inputs, require_same_episodes

# Each of these folders is copied whole or not at all, so that scores stay with their own weights.
UNITS = {"agents": "*", "data": "*", "runs": "*/seed*", "tunings": "*"}


def merge(options: Namespace) -> None:
    other = options.folder / RESULTS if (options.folder / RESULTS).is_dir() else options.folder
    units = [unit for kind, names in UNITS.items() for unit in sorted((other / kind).glob(names))]
    if not units:
        raise ContrastlabError(
            f"{options.folder} has no runs or data: name a folder that a build ran in"
        )
    with lock_folder():
        _require_same_agents(other)
        require_same_episodes(_checksums(RESULTS) | _checksums(other))
        copied, kept = Counter[str](), 0
        for unit in (unit for unit in units if unit.is_dir() and not unit.name.startswith(".")):
            if (target := RESULTS / unit.relative_to(other)).exists():
                kept += 1
                continue
            shutil.rmtree(
                scratch := target.with_name(f".{target.name}.partial"), ignore_errors=True
            )
            shutil.copytree(unit, scratch, ignore=shutil.ignore_patterns(".*"))
            scratch.rename(target)
            copied[target.parts[1]] += 1
    print(
        f"Copied {copied['runs']} seed(s), {copied['data']} data set(s), "
        f"{copied['agents']} agent(s) and {copied['tunings']} tuning(s). "
        f"{kept} were here already, and are unchanged."
    )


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
