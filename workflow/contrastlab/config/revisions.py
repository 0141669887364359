"""Reads revisions.json, which `make revisions` keeps. docs/architecture.md explains it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from contrastlab.config.sources import leaves

REVISIONS = Path(__file__).with_name("revisions.json")


class Released(BaseModel):
    digest: str
    revision: str


class Correction(BaseModel):
    """A release's change to the results of some jobs, which renames them."""

    id: str
    steps: list[str]
    where: dict[str, Any] = {}
    """Settings of the job, by dotted keys, that it must have to be affected."""
    why: str

    def affects(self, step: str, settings: Mapping[str, Any]) -> bool:
        values = dict(leaves(settings))
        named = bool({step, step.partition("/")[0]} & set(self.steps))
        return named and all(values.get(key) == value for key, value in self.where.items())


class Revisions(BaseModel):
    config_checksum: str
    corrections: list[Correction]
    code: dict[str, Released]


@cache
def revisions() -> Revisions:
    return Revisions.model_validate_json(REVISIONS.read_bytes())
