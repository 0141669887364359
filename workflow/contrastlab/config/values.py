"""Types of single settings, which also accept the strings that YAML and `--config` give."""

import re
import reprlib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

T = TypeVar("T")

MAX_VALUES = 64


def _number(value: Any) -> Any:
    """Text such as `1e6` is a number too. Pydantic would take `true` for 1."""
    if isinstance(value, bool):
        raise ValueError("expected a number")
    if isinstance(value, str) and not value.strip().isdecimal():
        try:
            return float(value)
        except ValueError:
            raise ValueError("expected a number") from None
    return value


def as_list(value: Any) -> Any:
    """One value, or text with commas, stands for a list."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


def _check_max_length(values: tuple[T, ...]) -> tuple[T, ...]:
    if len(values) > MAX_VALUES:
        raise ValueError(f"give at most {MAX_VALUES} values")
    return values


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("give at least one")
    if len(set(values)) < len(values):
        raise ValueError("a value is given twice")
    return values


def _seed_list(value: Any) -> Any:
    """A single number is a count: 3 stands for the seeds 0, 1 and 2."""
    if isinstance(value, list | tuple) or (isinstance(value, str) and "," in value):
        return value
    count = _number(value)
    if not re.fullmatch(r"0*[1-9]\d{0,3}(\.0)?", reprlib.repr(count).strip("' ")):
        raise ValueError("give a count from 1 to 9999, or a list of seeds such as [0, 7]")
    return list(range(int(count)))


def game_name(name: str) -> str:
    """ALE/SpaceInvaders-v5 and SpaceInvadersNoFrameskip-v4 are both space_invaders."""
    bare = re.sub(r"(?i)^ALE/|(-ram)?(Deterministic|NoFrameskip)?(-v\d+)?$", "", name.strip())
    word_starts = r"(?<=[a-z])(?=\d?[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
    return re.sub(f"{word_starts}|[ -]", "_", bare).lower()


def _text(value: Any) -> Any:
    """Converts an int to a string, since a name may be all digits."""
    return str(value) if type(value) is int else value


def _check_safe_name(name: str) -> str:
    """Allows only names that need no escaping in a shell, a path, HTML or a spreadsheet."""
    if not re.fullmatch(r"\w[\w.,@-]*", name, re.ASCII):
        raise ValueError("use only letters, digits and _ . , @ - and do not start with . , @ or -")
    return name


def expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("cannot expand ~: the home directory was not found") from None


def _check_interval(span: tuple[int, int]) -> tuple[int, int]:
    if span[0] >= span[1]:
        raise ValueError("the end is excluded, so it must be above the start")
    return span


Count = Annotated[int, Field(ge=1, le=10**12), BeforeValidator(_number)]
SmallCount = Annotated[int, Field(ge=1, le=1024), BeforeValidator(_number)]
LargeCount = Annotated[int, Field(ge=1, le=65536), BeforeValidator(_number)]
BatchSize = Annotated[int, Field(ge=2, le=65536), BeforeValidator(_number)]  # negatives need 2
NonNegativeInt = Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]
NonNegativeFloat = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
Interval = Annotated[tuple[NonNegativeInt, NonNegativeInt], AfterValidator(_check_interval)]
GameName = Annotated[str, AfterValidator(game_name), AfterValidator(_check_safe_name)]
UserPath = Annotated[Path, BeforeValidator(_text), AfterValidator(expanded)]
Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[Text, AfterValidator(_check_safe_name)]
DistinctList = Annotated[tuple[T, ...], BeforeValidator(as_list), AfterValidator(_distinct)]
ShortList = Annotated[DistinctList[T], AfterValidator(_check_max_length)]
Seeds = Annotated[DistinctList[NonNegativeInt], BeforeValidator(_seed_list)]
