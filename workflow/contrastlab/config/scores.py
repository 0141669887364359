"""The scores that an experiment can ask for by name."""

from typing import NamedTuple


class BuiltInScore(NamedTuple):
    heading: str
    place: str
    """`module:function` in scores/. The number of the score's own name is better if higher."""
    note: str

    @property
    def code(self) -> str:
        return f"contrastlab.scores.{self.place}"


WITH_JOBS = ("ranking", "probe", "planning")
"""These have settings, and files with more than named numbers: see jobs/scores.py."""
SCORES: dict[str, BuiltInScore] = {
    "r2": BuiltInScore("R²", "r2:r2", "R² is of a ridge regression of the true state."),
}
