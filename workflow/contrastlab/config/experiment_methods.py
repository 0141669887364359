"""An entry of an experiment's `methods`."""

import re
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, JsonValue, model_validator

from contrastlab.config.methods import (
    BASE_OF,
    BASELINES,
    ENCODER_NAMES,
    WORLD_MODEL_NAMES,
    Part,
    encoder_method_name,
    with_part,
)
from contrastlab.config.sections import Section, suggest
from contrastlab.config.values import SmallCount, Text, UserPath, expanded

CODE_KEYS = (*get_args(Part), "frozen")
WITH_BASE = ("loss", "miner", "encoder", "transition")
GOES_WITH = {
    "local_local": ["views"],
    "weights": ["frozen"],
    "base": WITH_BASE,
    "native_frames": ["encoder", "world_model_method", "encoder_method", "frozen"],
}


def _function(place: str) -> str:
    if not re.fullmatch(r".+\.py:[A-Za-z]\w*", place, re.ASCII):
        raise ValueError("name a file and a function or class in it, as in mine.py:my_function")
    file, _, name = place.rpartition(":")
    return f"{expanded(Path(file))}:{name}" if file.startswith("~") else place


def built_in_name(given: str) -> str:
    name = given.strip().lower().replace("-", "_").replace("c_swm", "cswm")
    if ".py" in name:
        raise ValueError(f"write {{KEY: {given}}}, where KEY is one of {', '.join(CODE_KEYS)}")
    if name in WORLD_MODEL_NAMES:
        return name
    if name.startswith(("bvs", "st_dim")) or name in (*ENCODER_NAMES, *BASELINES):
        return encoder_method_name(name)
    known = [*WORLD_MODEL_NAMES, *ENCODER_NAMES, "bvsdim_gl_ll_0.80", *BASELINES]
    raise ValueError(f"unknown method {given!r}; {suggest(name, known)}")


def _display_name(name: str) -> str:
    if not (0 < len(name := " ".join(name.split())) <= 60 and name.isprintable()):
        raise ValueError("use 1 to 60 printable characters")
    return name


Function = Annotated[str, AfterValidator(_function)]
BuiltInName = Annotated[str, AfterValidator(built_in_name)]


class ExperimentMethod(Section):
    """A built-in `method`, or a user's code under one of CODE_KEYS."""

    name: Annotated[Text, AfterValidator(_display_name)]
    method: BuiltInName | None = None
    sampler: Function | None = None
    views: Function | None = None
    loss: Function | None = None
    miner: Function | None = None
    encoder: Function | None = None
    transition: Function | None = None
    world_model_method: Function | None = None
    encoder_method: Function | None = None
    frozen: Function | None = None
    base: BuiltInName = "cswm"
    weights: UserPath | None = None
    options: dict[str, JsonValue] = {}  # noqa: RUF012
    settings: dict[str, JsonValue] = {}  # noqa: RUF012
    slots: SmallCount | None = None
    local_local: bool = True
    native_frames: bool = False

    @property
    def kind(self) -> Any:
        """The key that names its custom code. None for a built-in method."""
        return next((key for key in CODE_KEYS if getattr(self, key)), None)

    @property
    def function(self) -> str | None:
        return getattr(self, self.kind) if self.kind else None

    @property
    def predicts(self) -> bool:
        if self.kind in (None, "frozen"):
            return self.method in WORLD_MODEL_NAMES
        return with_part(self.base, self.kind).predicts

    @property
    def arguments(self) -> tuple[str, ...]:
        """The names of what its code is called with, before its options."""
        codes = ("predicted", "next_code", "negative") if self.predicts else ("views",)
        return {
            "sampler": ("batch", "shape", "rng"),
            "views": ("anchors", "rng"),
            "loss": ("code", *codes),
            "miner": ("code", "batch", "rng"),
            "encoder": ("architecture",) if self.predicts else (),
            "transition": ("architecture",),
            "frozen": ("weights",) if self.weights else (),
        }.get(self.kind, ("spec", "data"))

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if sum(bool(getattr(self, key)) for key in ("method", *CODE_KEYS)) != 1:
            raise ValueError(f"a method needs exactly one of method, {', '.join(CODE_KEYS)}")
        for key, kinds in GOES_WITH.items():
            if (
                getattr(self, key) != type(self).model_fields[key].default
                and self.kind not in kinds
            ):
                raise ValueError(f"{key} goes only with {' or '.join(kinds)}")
        if self.slots and not self.predicts:
            raise ValueError("slots is only for world models")
        if self.kind in (*WITH_BASE, *BASE_OF):
            with_part(self.base, self.kind)
        return self


def with_name(given: Any) -> Any:
    """A bare word is a built-in method. A method is named for its class or function by default."""
    if not isinstance(given, dict):
        given = {"method": built_in_name(str(given))}
    places = "".join(str(given[key]) for key in CODE_KEYS if given.get(key))
    name = built_in_name(str(given["method"])) if given.get("method") else places.rpartition(":")[2]
    return {"name": name or "unnamed", **given}
