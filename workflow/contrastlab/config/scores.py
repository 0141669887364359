"""The scores that an experiment can ask for by name."""

from typing import NamedTuple


class BuiltInScore(NamedTuple):
    heading: str
    code: str
    """Its function, as `module:name`. The number of its own name is better if higher."""
    note: str


WITH_JOBS = ("ranking", "probe", "planning")
"""These have settings, and files with more than named numbers: see jobs/scores.py."""
SCORES: dict[str, BuiltInScore] = {}
