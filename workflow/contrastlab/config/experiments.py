"""The section `experiments` of a config."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, JsonValue, field_validator, model_validator

from contrastlab.config.experiment_methods import (
    ExperimentMethod,
    Function,
    built_in_name,
    with_name,
)
from contrastlab.config.scores import SCORES, WITH_JOBS
from contrastlab.config.sections import ProbeName, Section, suggest
from contrastlab.config.values import MAX_VALUES, Seeds, ShortList, SmallCount, Text, as_list
from contrastlab.config.yaml_text import parse_yaml

MAX_POINTS = 256  # of a sweep


def _label(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
        raise ValueError("use up to 60 letters, digits, _ and -, starting with a letter or digit")
    return name


def _swept_values(value: Any) -> Any:
    """Text with commas stands for a list, as in `0.1, 0.5`."""
    is_list = isinstance(value, list | tuple) or (isinstance(value, str) and "," in value)
    if len(values := as_list(value) if is_list else [value]) > MAX_POINTS:
        raise ValueError(f"give at most {MAX_POINTS} values")
    return list(map(parse_yaml, values)) if is_list and isinstance(value, str) else values


Label = Annotated[Text, AfterValidator(_label)]


class ExperimentScore(Section):
    """A built-in `name`, or the user's function."""

    name: str | None = None
    score: Function | None = None
    options: dict[str, JsonValue] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if not self.score and self.name not in (known := [*WITH_JOBS, *SCORES]):
            raise ValueError(f"unknown score {self.name!r}; {suggest(str(self.name), known)}")
        if self.name and (self.score or self.options):
            raise ValueError("write {score: FILE:FUNCTION, options: {...}}, or a built-in's name")
        return self


def _score(given: Any) -> Any:
    if isinstance(given, dict):
        return given
    return {"score": given} if ".py" in str(given) else {"name": str(given).strip().lower()}


class Experiment(Section):
    """A custom experiment. Fields left as None take their values from the top-level settings."""

    datasets: ShortList[Text]
    methods: Annotated[
        tuple[Annotated[ExperimentMethod, BeforeValidator(with_name)], ...],
        BeforeValidator(as_list),
    ]
    scores: Annotated[
        tuple[Annotated[ExperimentScore, BeforeValidator(_score)], ...], BeforeValidator(as_list)
    ] = ()
    baseline: Text | None = None
    sweep: dict[str, Annotated[tuple[JsonValue, ...], BeforeValidator(_swept_values)]] = {}  # noqa: RUF012
    settings: dict[str, JsonValue] = {}  # noqa: RUF012
    seeds: Seeds | None = None
    slots: SmallCount | None = None
    protocol: Literal["authors", "described"] = "authors"
    planning: bool = False
    probe: ProbeName = "standardised"

    @property
    def reference(self) -> ExperimentMethod:
        """The baseline: by default, the first method."""
        names = [method.name for method in self.methods]
        name = names[0] if self.baseline is None else self.baseline
        with suppress(ValueError):
            name = name if name in names else built_in_name(name)
        if name not in names:
            raise ValueError(f"the baseline is not among the methods; {suggest(name, names)}")
        return self.methods[names.index(name)]

    @field_validator("sweep")
    @classmethod
    def _has_distinct_values(cls, sweep: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
        for key, values in sweep.items():
            if not values or any(values.count(value) > 1 for value in values):
                raise ValueError(f"give {key} at least one value, and none twice")
        return sweep

    @model_validator(mode="after")
    def _methods_can_be_compared(self) -> Self:
        if not 0 < len({method.name for method in self.methods}) <= MAX_VALUES:
            raise ValueError(f"give 1 to {MAX_VALUES} methods")
        if len({method.name for method in self.methods}) < len(self.methods):
            raise ValueError("two methods have the same name: give one a `name` of its own")
        if len(self.scores) > MAX_VALUES or any(self.scores.count(s) > 1 for s in self.scores):
            raise ValueError(f"give at most {MAX_VALUES} scores, and none twice")
        predicts = self.reference.predicts
        if any(method.predicts != predicts for method in self.methods):
            raise ValueError(
                "world models and encoders have different data: use separate experiments. A "
                "custom loss or encoder is a world model's, unless its `base` is an encoder"
            )
        if not predicts and (keys := {"slots", "protocol", "planning"} & self.model_fields_set):
            raise ValueError(f"{min(keys)} is only for world models")
        if predicts and "probe" in self.model_fields_set:
            raise ValueError(
                "probe is only for encoders: for a world model's, write scores: [probe]"
            )
        return self
