"""Reads revisions.json, which `make revisions` updates. docs/architecture.md explains it."""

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
    """A released fix that changes some jobs' results. They get new names, and so are rebuilt."""

    id: str
    steps: list[str]
    where: dict[str, Any] = {}
    """Only jobs with these settings, given by dotted keys, are affected."""
    why: str
    comparable: bool = False
    """Whether a sound model's scores hardly change, so that new seeds join recorded ones."""

    def affects(self, step: str, settings: Mapping[str, Any]) -> bool:
        if {step, step.partition("/")[0]}.isdisjoint(self.steps):
            return False
        values = dict(leaves(settings))
        return all(values.get(key) == value for key, value in self.where.items())


class Revisions(BaseModel):
    config_checksum: str
    corrections: list[Correction]
    code: dict[str, Released]


@cache
def revisions() -> Revisions:
    return Revisions.model_validate_json(REVISIONS.read_bytes())
