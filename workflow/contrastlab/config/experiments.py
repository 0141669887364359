"""The sections `experiments` and `datasets` of a config."""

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
        raise ValueError("name a file and a function or class in it, as in mine.py:my_function")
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


CUSTOM_KEYS = ("sampler", "views", "frozen", *get_args(PluginKind))


class ExperimentMethod(Section):
    """A method of an experiment: built-in, or with custom code under one of CUSTOM_KEYS."""

    name: str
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
    options: dict[str, Value] = {}  # noqa: RUF012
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
    planning: bool = False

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
        return self
