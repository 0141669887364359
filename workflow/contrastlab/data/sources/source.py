"""What every reader of a user's file or folder gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType

from contrastlab.data.episodes import Episodes
from contrastlab.errors import ContrastlabError


@dataclass(frozen=True)
class Source:
    kind: str
    lengths: Sequence[int]
    """Frames in each episode."""
    episodes: Callable[[], Iterator[Episodes]]
    """Yields them one at a time, so that they need not fit in memory."""
    notes: list[str] = field(default_factory=list)
    """What was skipped or assumed, which the user should see."""
    classes: dict[str, list[str]] = field(default_factory=dict)
    """For each label that is given in words, the word of each class."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ContrastlabError(
            f"this needs contrastlab's extra `{extra}`: pip install {error.name}"
        ) from error


def some(names: Sequence[object], count: int = 8) -> str:
    """Lists the first few, for a message."""
    more = f" and {len(names) - count:,} more" if len(names) > count else ""
    return ", ".join(map(str, names[:count])) + more
