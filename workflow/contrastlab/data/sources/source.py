"""What every reader of a user's file or folder gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import compress, islice
from pathlib import Path
from types import ModuleType
from typing import Self

from contrastlab.config.datasets import Reading
from contrastlab.config.own_splits import in_split
from contrastlab.data.episodes import Episodes
from contrastlab.errors import ContrastlabError


@dataclass(frozen=True)
class Source:
    kind: str
    lengths: Sequence[int]
    """Frames in each episode."""
    episodes: Callable[[], Iterator[Episodes]]
    """Yields them one at a time, so that they need not fit in memory."""
    reading: Reading
    """How it is read, with nothing left open."""
    notes: list[str] = field(default_factory=list)
    """What was skipped, which the user should see."""
    classes: dict[str, list[str]] = field(default_factory=dict)
    """For each label that is given in words, the word of each class."""
    splits: Sequence[int] = ()
    """Each episode's place in SPLITS, if the user has split them."""
    pixel_type: str = "uint8"
    """As they are stored."""

    def chosen(self, wanted: Sequence[bool]) -> Self:
        """Returns it with only the episodes for which `wanted` is true."""
        last = max((number for number, one in enumerate(wanted, 1) if one), default=0)
        return replace(
            self,
            lengths=[*compress(self.lengths, wanted)],
            episodes=lambda: compress(islice(self.episodes(), last), wanted),
            splits=[*compress(self.splits, wanted)],
        )

    def of_split(self, split: str) -> Self:
        """Returns the user's split `train` or `test`, or all episodes if there is no split."""
        return self.chosen(in_split(self.splits, split)) if self.splits else self


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ContrastlabError(
            f"this needs contrastlab's extra `{extra}`: pip install {module.partition('.')[0]}"
        ) from error


def require_downloaded(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(23) == b"version https://git-lfs":
            raise ContrastlabError(f"{path} only points to its content: run git lfs pull")


def some(names: Sequence[object], count: int = 8) -> str:
    """Lists the first few, for a message."""
    more = f" and {len(names) - count:,} more" if len(names) > count else ""
    return ", ".join(map(str, names[:count])) + more
