"""Types of single settings, which accept the spellings that YAML and `--config` deliver."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

T = TypeVar("T")


def _number(value: Any) -> Any:
    """YAML reads `1e6` as text, and pydantic would take `true` for 1."""
    if isinstance(value, bool):
        raise ValueError("expected a number")
    if isinstance(value, str) and not value.strip().isdecimal():
        try:
            return float(value)
        except ValueError:
            raise ValueError("expected a number") from None
    return value


def _listed(value: Any) -> Any:
    """One value, or text with commas, stands for a list."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("give at least one")
    if len(set(values)) < len(values):
        raise ValueError("a value is given twice")
    return values


def _seed_list(value: Any) -> Any:
    """A single number is a count: 3 stands for the seeds 0, 1 and 2."""
    if isinstance(value, list | tuple) or "," in str(value):
        return value
    count = _number(value)
    if not re.fullmatch(r"0*[1-9]\d{0,3}(\.0)?", str(count).strip()):
        raise ValueError("give a count from 1 to 9999, or a list of seeds such as [0, 7]")
    return list(range(int(count)))


def _game_name(name: str) -> str:
    """SpaceInvaders and ALE/SpaceInvaders-v5 are both space_invaders."""
    bare = re.sub(r"^ALE/|-v\d+$", "", name.strip())
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", bare).lower()
    if not re.fullmatch(r"[a-z0-9_]+", words):
        raise ValueError("not the name of a game")
    return words


def _rising(span: tuple[int, int]) -> tuple[int, int]:
    if span[0] >= span[1]:
        raise ValueError("the end is excluded, so it must be above the start")
    return span


Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
BatchSize = Annotated[int, Field(ge=2), BeforeValidator(_number)]  # 2, to draw negatives
Natural = Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
Span = Annotated[tuple[Natural, Natural], AfterValidator(_rising)]
GameName = Annotated[str, AfterValidator(_game_name)]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), AfterValidator(_distinct)]
Seeds = Annotated[Several[Natural], BeforeValidator(_seed_list)]
