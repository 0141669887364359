"""The sections `experiments` and `datasets` of a config."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, JsonValue, field_validator, model_validator

from contrastlab.config.methods import (
    BASELINES,
    ENCODER_NAMES,
    ORIGINAL_METHODS,
    WORLD_MODEL_NAMES,
    encoder_method_name,
)
from contrastlab.config.sections import Section, suggest
from contrastlab.config.values import (
    MAX_VALUES,
    Interval,
    Seeds,
    ShortList,
    SmallCount,
    UserPath,
    as_list,
)


def _label(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
        raise ValueError("use up to 60 letters, digits, _ and -, starting with a letter or digit")
    return name


def _function(place: str) -> str:
    if not re.fullmatch(r".+\.py:[A-Za-z]\w*", place, re.ASCII):
        raise ValueError("name a file and a function in it, as in mine.py:my_function")
    return place


def _parse_scalars(value: Any) -> Any:
    """Parses numbers and booleans in strings: YAML leaves `1e-3` a string, and `--config` all."""
    if isinstance(value, dict):
        return {key: _parse_scalars(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_parse_scalars, value))
    if isinstance(value, str) and re.fullmatch(r"[-+.\deE]+", value):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(value)
    return {"true": True, "false": False}.get(value, value) if isinstance(value, str) else value


Label = Annotated[str, AfterValidator(_label)]
Function = Annotated[str, AfterValidator(_function)]
Value = Annotated[JsonValue, BeforeValidator(_parse_scalars)]


class CustomDataset(Section):
    gym: str | None = None
    options: dict[str, Value] = {}  # noqa: RUF012
    warmup: Interval = (1, 11)
    episodes: UserPath | None = None
    test: UserPath | None = None
    images: UserPath | None = None

    @property
    def file(self) -> Path:
        """The episodes file or the image folder. Not available for a Gym environment."""
        found = self.episodes or self.images
        assert found is not None
        return found

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.gym, self.episodes, self.images)) != 1:
            raise ValueError("give one of gym, episodes and images")
        for key, source in [("options", "gym"), ("warmup", "gym"), ("test", "episodes")]:
            if key in self.model_fields_set and getattr(self, source) is None:
                raise ValueError(f"{key} goes only with {source}")
        for key, kind, is_wrong_kind in [
            ("episodes", "file", Path.is_dir),
            ("images", "folder", Path.is_file),
        ]:
            if (path := getattr(self, key)) and is_wrong_kind(path):
                raise ValueError(f"{key} must be a {kind}, and {path} is not one")
        if self.warmup[0] < 1:
            raise ValueError("the first observation needs a step of warm-up")
        return self


class ExperimentMethod(Section):
    """A method of an experiment: built-in, or with a custom sampler or view builder."""

    name: str
    sampler: Function | None = None
    views: Function | None = None
    options: dict[str, Value] = {}  # noqa: RUF012
    local_local: bool = True

    @property
    def function(self) -> str | None:
        return self.sampler or self.views

    @property
    def is_world_model(self) -> bool:
        """Whether it is a world model, and not an encoder of the second paper."""
        return bool(self.sampler) if self.function else self.name in WORLD_MODEL_NAMES


def _builtin(given: str) -> str:
    name = given.strip().lower().replace("-", "_").replace("c_swm", "cswm")
    if ".py" in name:
        raise ValueError(f"write {{sampler: {given}}} or {{views: {given}}}")
    if name in WORLD_MODEL_NAMES:
        return name
    if name.startswith(("bvs", "st_dim")) or name in (*ENCODER_NAMES, *BASELINES):
        return encoder_method_name(name)
    known = [*WORLD_MODEL_NAMES, *ENCODER_NAMES, "bvsdim_gl_ll_0.80", *BASELINES]
    raise ValueError(f"unknown method {given!r}; {suggest(name, known)}")


def _parse_method(given: Any) -> Any:
    if not isinstance(given, dict):
        return {"name": _builtin(str(given))}
    named = {"name": str(given.get("sampler") or given.get("views")).rpartition(":")[2], **given}
    variant = ExperimentMethod.model_validate(named)
    if bool(variant.sampler) == bool(variant.views):
        raise ValueError("a custom method needs exactly one of `sampler` and `views`")
    if variant.sampler and "local_local" in given:
        raise ValueError("local_local goes only with views")
    # A name that users were free to take stays theirs, even if a built-in method gets it later.
    reserved = ORIGINAL_METHODS & {*WORLD_MODEL_NAMES, *ENCODER_NAMES}
    if _label(variant.name) in (*reserved, *BASELINES):
        raise ValueError(f"{variant.name} is a built-in method: choose another name")
    return variant


class Experiment(Section):
    """A custom experiment. Fields left as None take their values from the top-level settings."""

    datasets: ShortList[str]
    methods: Annotated[
        tuple[Annotated[ExperimentMethod, BeforeValidator(_parse_method)], ...],
        BeforeValidator(as_list),
    ]
    baseline: str | None = None
    sweep: dict[str, Annotated[tuple[Value, ...], BeforeValidator(as_list)]] = {}  # noqa: RUF012
    settings: dict[str, Value] = {}  # noqa: RUF012
    seeds: Seeds | None = None
    slots: SmallCount | None = None
    protocol: Literal["authors", "described"] = "authors"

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
                "world models and encoders have different metrics: use separate experiments"
            )
        if not self.reference.is_world_model and (
            keys := {"slots", "protocol"} & self.model_fields_set
        ):
            raise ValueError(f"{min(keys)} is only for world models")
        return self
