"""What this folder was built with, for `contrastlab prune` and `contrastlab keep`."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from contrastlab.files import Format, read_json, write_json
from contrastlab.settings.fingerprint import code_of_results
from contrastlab.workspace.folder import RESULTS

BUILDS = Format("contrastlab.builds", 1)
PATH = RESULTS / "builds.json"


class History(BaseModel):
    settings: dict[str, dict[str, Any]] = {}
    """By preset: what the user gave in its last build."""
    code: list[dict[str, str]] = []
    """Each version that was built with, as a digest for each step. The latest is last."""
    same_code: dict[str, str] = {}
    """Digests, and the earlier ones whose results they take over."""

    def save(self) -> None:
        write_json(PATH, BUILDS, self.model_dump(mode="json"))


def read_history() -> History:
    if not PATH.exists():
        return History()
    return read_json(PATH, BUILDS, History.model_validate, "start the record of builds")


def note_build(preset: str, overrides: Mapping[str, Any]) -> None:
    history, code = read_history(), code_of_results()
    history.settings[preset] = dict(overrides)
    history.code = [*(earlier for earlier in history.code if earlier != code), code]
    history.save()
