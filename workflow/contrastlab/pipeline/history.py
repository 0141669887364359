"""What earlier builds left: their settings and code revisions, and results that a fix replaced."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, field_validator

from contrastlab.config.revisions import revisions
from contrastlab.jobs.graph import LARGE_FOLDERS
from contrastlab.jobs.names import kept_runs, renamings, revision_of
from contrastlab.jobs.steps import RESULT_STEPS
from contrastlab.storage.files import RESULTS, Format, read_json, write_json
from contrastlab.storage.upgrades import upgraded_digests

BUILDS = Format("contrastlab.builds", 1)
HISTORY_FILE = RESULTS / "builds.json"
MOST_LISTED = 5


class Version(BaseModel):
    digests: dict[str, str]
    """The revision of each step's code."""
    built: dict[str, str] = {}
    """When each preset was last built with it."""

    @field_validator("digests")
    @classmethod
    def _upgraded(cls, digests: dict[str, str]) -> dict[str, str]:
        released = {step: one.revision for step, one in revisions().code.items()}
        return upgraded_digests(digests, released)

    def changed_steps(self) -> list[str]:
        """Returns the steps whose code has changed since this version."""
        return [
            step for step in RESULT_STEPS if self.digests.get(step) not in (None, revision_of(step))
        ]


class BuildHistory(BaseModel):
    settings: dict[str, dict[str, Any]] = {}
    """The user's overrides by preset and output, for the last started and last finished build."""
    versions: list[Version] = []
    same_code: dict[str, str] = {}
    """For a step and its revision, the earlier revision whose results it reuses.

    For a run's name, the earlier name that it keeps.
    """

    def save(self) -> None:
        write_json(HISTORY_FILE, BUILDS, self.model_dump(mode="json"))


def read_history() -> BuildHistory:
    if not HISTORY_FILE.exists():
        return BuildHistory()
    return read_json(
        HISTORY_FILE, BUILDS, BuildHistory.model_validate, "start the record of builds"
    )


def record_build(
    event: Literal["started", "ended"],
    preset: str,
    outputs: Iterable[str],
    overrides: Mapping[str, Any],
) -> None:
    history, digests = read_history(), {s: revision_of(s) for s in RESULT_STEPS}
    for output in sorted(outputs) or ["other"]:
        history.settings[f"{preset} {output} {event}"] = dict(overrides)
    version = next((one for one in history.versions if not one.changed_steps()), None)
    if version is None:
        history.versions.append(version := Version(digests=digests))
    version.digests = digests
    history.same_code |= kept_runs()
    version.built[preset] = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    history.save()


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
        paths = [f"  {one.path}" for one in waiting if one.why == why]
        yield from paths[:MOST_LISTED]
        yield from [f"  and {len(paths) - MOST_LISTED:,} more"] * (len(paths) > MOST_LISTED)
    if waiting:
        yield "The old ones stay where they are, and `contrastlab prune` lists them."


def _stored() -> list[Path]:
    patterns = [*(f"{kind}/*" for kind in LARGE_FOLDERS), "data/*/*", "runs/*/seed*/*"]
    found = sorted(path for pattern in patterns for path in RESULTS.glob(pattern))
    return [path for path in found if path.suffix != ".log"]
