"""The kinds of array that mark episodes: flags, ids, step numbers and tables."""

from collections.abc import Callable
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.data.doubts import Choice
from contrastlab.data.sources.axes import CLEARLY, change
from contrastlab.errors import ContrastlabError

SAMPLED_ENDS = 8

Marks = NDArray[np.bool_]
"""(rows, time), where a row is an environment, or all of one long array."""


def starts_in(role: str, key: str, values: NDArray[Any]) -> Marks:
    """Returns where an array (rows, time) of flags, ids or step numbers starts an episode."""
    if role != "episode_ids" and values.dtype.kind in "SU":
        raise ContrastlabError(f"{key} holds words, and must be numbers to serve as keys.{role}")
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
    for lengths in (numbers, numbers + 1):  # they may count frames or actions
        if lengths.sum() == time and numbers.min() > 0:
            return np.cumsum(lengths) - lengths
    if (np.diff(numbers) > 0).all() and numbers[0] >= 0:
        if numbers[-1] in (time, time - 1) and numbers[0] > 0:
            return np.append(0, numbers[:-1] + time - numbers[-1])
        if numbers[-1] <= time:
            return np.union1d(0, numbers[numbers < time])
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
    roles = ["episode_ids"] if values.dtype.kind in "SU" else meanings
    return [(f"keys.{role}", key, meanings[role]) for role in roles]


def _counts_up(values: NDArray[Any]) -> bool:
    """Whether they mostly rise, and only ever fall to about their lowest, as steps and times do."""
    rises = np.diff(values)
    fallen_to = values[:, 1:][rises < 0]
    is_low = fallen_to - values.min() <= np.ptp(values) / 4
    return bool(len(fallen_to) and is_low.all() and (rises > 0).mean() >= 0.5)


def resets_after(ends: Marks, frames: Callable[[int, slice], NDArray[Any]]) -> int | None:
    """Returns how many frames after each end the picture jumps, if all that are sampled agree."""
    offsets = set()
    for row, step in islice(np.argwhere(ends[:, 1:-3]).tolist(), SAMPLED_ENDS):
        changes = [change(*pair) for pair in pairwise(frames(row, slice(step, step + 4)))]
        *_, second, largest = sorted(changes)
        offsets.add(changes.index(largest) if largest > CLEARLY * second else None)
    return offsets.pop() if len(offsets) == 1 and ends[:, 1:-3].sum() > 1 else None
