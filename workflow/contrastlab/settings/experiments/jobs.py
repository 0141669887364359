"""What an experiment's table is told."""

from typing import Literal

from contrastlab.config.sections import Section


class Line(Section):
    """One method on one data set at one point of the sweep, less its scores."""

    dataset: str
    method: str
    swept: dict[str, str]
    """Only the keys that alter its result."""
    slots: int | None
    run: str
    scoring: str
    """The name of the scores' file in a seed's folder, less its suffix."""
    baselines: tuple[int, ...] = ()
    """The numbers of the lines that it is tested against."""


class ExperimentJob(Section):
    name: str
    lines: tuple[Line, ...]
    keys: tuple[str, ...]
    """Of the sweep."""
    seeds: tuple[int, ...]
    protocol: Literal["authors", "described"] | None
    """None if the encoders are probed, and not ranked."""
    preset: str
    changes: tuple[str, ...]
