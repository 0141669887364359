"""The section `experiments` of a config."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, JsonValue, field_validator, model_validator

from contrastlab.config.custom import PluginKind
from contrastlab.config.methods import (
    BASELINES,
    ENCODER_NAMES,
    ORIGINAL_METHODS,
    PLUGIN_BASES,
    WORLD_MODEL_NAMES,
    check_base,
    encoder_method_name,
)
from contrastlab.config.sections import ProbeName, Section, suggest
from contrastlab.config.values import (
    MAX_VALUES,
    Seeds,
    ShortList,
    SmallCount,
    Text,
    UserPath,
    as_list,
    expanded,
)
from contrastlab.config.yaml_text import parse_yaml

MAX_POINTS = 256  # of a sweep


def _label(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
        raise ValueError("use up to 60 letters, digits, _ and -, starting with a letter or digit")
    return name


def _function(place: str) -> str:
    if not re.fullmatch(r".+\.py:[A-Za-z]\w*", place, re.ASCII):
        raise ValueError("name a file and a function or class in it, as in mine.py:my_function")
    file, _, name = place.rpartition(":")
    return f"{expanded(Path(file))}:{name}" if file.startswith("~") else place


def _swept_values(value: Any) -> Any:
    """Text with commas stands for a list, as in `0.1, 0.5`."""
    is_list = isinstance(value, list | tuple) or (isinstance(value, str) and "," in value)
    if len(values := as_list(value) if is_list else [value]) > MAX_POINTS:
        raise ValueError(f"give at most {MAX_POINTS} values")
    return list(map(parse_yaml, values)) if is_list and isinstance(value, str) else values


Label = Annotated[Text, AfterValidator(_label)]
Function = Annotated[str, AfterValidator(_function)]


CUSTOM_KEYS = ("sampler", "views", "frozen", *get_args(PluginKind))


class ExperimentMethod(Section):
    """A method of an experiment: built-in, or with custom code under one of CUSTOM_KEYS."""

    name: Text
    sampler: Function | None = None
    views: Function | None = None
    loss: Function | None = None
    miner: Function | None = None
    encoder: Function | None = None
    transition: Function | None = None
    world_model_method: Function | None = None
    encoder_method: Function | None = None
    frozen: Function | None = None
    base: Annotated[str, AfterValidator(lambda name: _builtin(name))] = "cswm"
    weights: UserPath | None = None
    options: dict[str, JsonValue] = {}  # noqa: RUF012
    local_local: bool = True

    @property
    def kind(self) -> str | None:
        """The key that names its custom code. None for a built-in method."""
        return next((key for key in CUSTOM_KEYS if getattr(self, key)), None)

    @property
    def function(self) -> str | None:
        return getattr(self, self.kind) if self.kind else None

    @property
    def is_world_model(self) -> bool:
        """Whether it is ranked as a world model, and not probed as an encoder."""
        if self.kind in PLUGIN_BASES:
            return self.base in WORLD_MODEL_NAMES
        if self.kind:
            return self.kind in ("sampler", "world_model_method")
        return self.name in WORLD_MODEL_NAMES


def _builtin(given: str) -> str:
    name = given.strip().lower().replace("-", "_").replace("c_swm", "cswm")
    if ".py" in name:
        raise ValueError(
            f"write {{sampler: {given}}}, or put another of these keys before it: "
            + ", ".join(CUSTOM_KEYS[1:])
        )
    if name in WORLD_MODEL_NAMES:
        return name
    if name.startswith(("bvs", "st_dim")) or name in (*ENCODER_NAMES, *BASELINES):
        return encoder_method_name(name)
    known = [*WORLD_MODEL_NAMES, *ENCODER_NAMES, "bvsdim_gl_ll_0.80", *BASELINES]
    raise ValueError(f"unknown method {given!r}; {suggest(name, known)}")


def _parse_method(given: Any) -> Any:
    if not isinstance(given, dict):
        return {"name": _builtin(str(given))}
    places = [str(given[key]) for key in CUSTOM_KEYS if given.get(key)]
    method = ExperimentMethod.model_validate({"name": "".join(places).rpartition(":")[2], **given})
    if len(places) != 1:
        raise ValueError(f"a custom method needs exactly one of {', '.join(CUSTOM_KEYS)}")
    for key, kinds in [("local_local", ["views"]), ("weights", ["frozen"]), ("base", PLUGIN_BASES)]:
        if key in given and method.kind not in kinds:
            raise ValueError(f"{key} goes only with {' or '.join(kinds)}")
    if method.kind in PLUGIN_BASES:
        check_base(method.kind, method.base)
    # A name that users were free to take stays theirs, even if a built-in method gets it later.
    reserved = ORIGINAL_METHODS & {*WORLD_MODEL_NAMES, *ENCODER_NAMES}
    if _label(method.name) in (*reserved, *BASELINES):
        raise ValueError(f"{method.name} is a built-in method: choose another name")
    return method


class Experiment(Section):
    """A custom experiment. Fields left as None take their values from the top-level settings."""

    datasets: ShortList[Text]
    methods: Annotated[
        tuple[Annotated[ExperimentMethod, BeforeValidator(_parse_method)], ...],
        BeforeValidator(as_list),
    ]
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
            name = name if name in names else _builtin(name)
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
        if any(method.is_world_model != self.reference.is_world_model for method in self.methods):
            raise ValueError(
                "world models and encoders have different metrics: use separate experiments. A "
                "custom loss or encoder is a world model's, unless its `base` is an encoder"
            )
        if not self.reference.is_world_model and (
            keys := {"slots", "protocol", "planning"} & self.model_fields_set
        ):
            raise ValueError(f"{min(keys)} is only for world models")
        if self.reference.is_world_model and "probe" in self.model_fields_set:
            raise ValueError("probe is only for encoders")
        return self
