"""Finds where episodes start and end, in arrays that hold several."""

from collections.abc import Callable, Iterable
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.data.doubts import Choice
from contrastlab.data.sources.axes import CLEARLY, change
from contrastlab.errors import ContrastlabError

AUTORESETS = {
    "same_step": "the frame after an end starts the next episode",
    "next_step": "the frame after an end is that episode's last, as in Gymnasium 1",
    "none": "all that follows the first end is padding",
}
SAMPLED_ENDS = 8

Marks = NDArray[np.bool_]
"""(rows, time), where a row is an environment, or all of one long array."""


def starts_in(role: str, key: str, values: NDArray[Any]) -> Marks:
    """Returns where an array (rows, time) of flags, ids or step numbers starts an episode."""
    if role == "starts":
        return np.asarray(values != 0)
    before = np.concatenate([values[:, :1], values[:, :-1]], 1)
    if role == "steps":
        return np.asarray((values < before) | (values == values.min()))
    starts: Marks = values != before
    for row, changes in zip(values, starts, strict=True):
        if changes.sum() >= len(np.unique(row)):
            raise ContrastlabError(f"the episodes of {key} are interleaved: sort the steps by it")
    return starts


def starts_in_table(table: NDArray[Any], time: int) -> NDArray[Any] | None:
    """Reads lengths, offsets or ends, which their values tell apart. None if it is none of them."""
    if table.dtype.kind not in "iuf" or not table.size or (table != table.round()).any():
        return None
    numbers = table.ravel().astype(np.int64)
    if len(numbers) == 1 and numbers[0] > 0 and time % numbers[0] == 0:
        return np.arange(0, time, numbers[0])
    if numbers.sum() == time and numbers.min() > 0:
        return np.cumsum(numbers) - numbers
    if (np.diff(numbers) > 0).all() and numbers[0] >= 0:
        if numbers[-1] in (time, time - 1) and numbers[0] > 0:
            return np.append(0, numbers[:-1] + time - numbers[-1])
        if numbers[0] == 0 and numbers[-1] <= time:
            return numbers[numbers < time]
    return None


def possible_roles(key: str, values: NDArray[Any]) -> list[Choice]:
    """Returns the ways in which a skipped array (rows, time) could mark episodes."""
    inner, time = values[:, 1:-1], values.shape[1]
    changes = inner[:, 1:] != inner[:, :-1]
    if values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all():
        if not changes.any() or changes.mean() > 0.45:
            return []
        meanings = {
            "starts": "1 marks an episode's first frame",
            "ends": "1 marks its last step",
            "continues": "0 marks its last step",
            "mask": "0 marks padding",
            "episode_ids": "it changes with the episode",
        }
    elif values.dtype.kind in "iuf" and _counts_up(values.astype(float)):
        meanings = {"steps": "it falls, or is at its lowest, where an episode starts"}
    elif changes.any() and changes.sum(1).max() <= time * 2 / 3 and changes.mean() <= 0.45:
        meanings = {
            "episode_ids": "it changes with the episode",
            "steps": "it falls, or is at its lowest, where an episode starts",
            "continues": "0 marks an episode's last step",
        }
    else:
        return []
    return [(f"keys.{role}", key, meaning) for role, meaning in meanings.items()]


def _counts_up(values: NDArray[Any]) -> bool:
    """Whether they rise by a steady amount and fall back to one value, as steps and times do."""
    rises = np.diff(values)
    fallen_to = values[:, 1:][rises < 0]
    steady = np.isclose(rises, np.median(rises), rtol=0.2).mean() if rises.size else 0
    return len(fallen_to) > 0 and np.median(rises) > 0 and steady >= 0.5


def resets_after(ends: Marks, frames: Callable[[int, slice], NDArray[Any]]) -> int | None:
    """Returns how many frames after each end the picture jumps, if all that are sampled agree."""
    offsets = set()
    for row, step in islice(np.argwhere(ends[:, 1:-3]).tolist(), SAMPLED_ENDS):
        changes = [change(*pair) for pair in pairwise(frames(row, slice(step, step + 4)))]
        *_, second, largest = sorted(changes)
        offsets.add(changes.index(largest) if largest > CLEARLY * second else None)
    return offsets.pop() if len(offsets) == 1 and ends[:, 1:-3].sum() > 1 else None


def spans_of(starts: Marks, kept: Marks) -> Iterable[tuple[int, slice]]:
    """Yields each episode's row and frames."""
    for row, (marks, wanted) in enumerate(zip(starts, kept, strict=True)):
        cuts = np.flatnonzero(marks[1:] | (wanted[1:] != wanted[:-1])) + 1
        for first, end in pairwise([0, *cuts.tolist(), len(marks)]):
            if wanted[first]:
                yield row, slice(first, end)
