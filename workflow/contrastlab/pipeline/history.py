"""Settings and code revisions of past builds, for `contrastlab prune` and `contrastlab keep`."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from contrastlab.config.methods import ORIGINAL_METHODS
from contrastlab.jobs.names import revision_of
from contrastlab.jobs.steps import RESULT_STEPS
from contrastlab.storage.files import RESULTS, Format, read_json, write_json

BUILDS = Format("contrastlab.builds", 1)
HISTORY_FILE = RESULTS / "builds.json"


class Version(BaseModel):
    digests: dict[str, str]
    """The revision of each step's code."""
    built: dict[str, str] = {}
    """When each preset was last built with it."""

    def revision_of(self, step: str) -> str | None:
        """Release 1c0e7d4 stored one revision for all of its methods, without the `/method`."""
        shared, _, method = step.partition("/")
        return self.digests.get(step) or self.digests.get(
            shared if method in ORIGINAL_METHODS else step
        )

    def changed_steps(self) -> list[str]:
        """Returns the steps whose code has changed since this version."""
        return [
            step for step in RESULT_STEPS if self.revision_of(step) not in (None, revision_of(step))
        ]


class BuildHistory(BaseModel):
    settings: dict[str, dict[str, Any]] = {}
    """The user's overrides by preset and output, for the last started and last finished build."""
    versions: list[Version] = []
    same_code: dict[str, str] = {}
    """For a step and its revision, the earlier revision whose results it reuses."""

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
    version.built[preset] = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    history.save()
