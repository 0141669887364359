"""Cuts the arrays of one file or group into episodes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from contrastlab.config.datasets import Reading
from contrastlab.config.own_splits import split_in
from contrastlab.data.sources.array_roles import Roles
from contrastlab.data.sources.axes import layout_of
from contrastlab.data.sources.borders import Borders
from contrastlab.data.sources.known_formats import GYMNASIUM, KnownFormat
from contrastlab.data.sources.step_arrays import StepArrays
from contrastlab.errors import ContrastlabError


class RawEpisode(NamedTuple):
    frames: Callable[[], NDArray[Any]]
    """Reads them, as (time, channels, height, width)."""
    length: int
    actions: NDArray[Any] | None
    """(time - 1 or time, size), as are the rewards."""
    rewards: NDArray[Any] | None
    states: NDArray[Any] | None
    split: str
    """What the array `split` says of it, if there is one."""


class Recording:
    def __init__(self, arrays: Mapping[str, Any], given: Reading, known: KnownFormat) -> None:
        self.reading = known.applied_to(given)
        self.roles = roles = Roles(arrays, self.reading)
        self.layout = self.reading.layout or layout_of(roles, known is GYMNASIUM)
        self._steps = StepArrays(roles, self.layout)
        self.channels = self._steps.sizes.get("C", 1)
        if (rewards := roles.keys["rewards"]) and not self._steps.is_series(rewards):
            roles.keys["rewards"] = None
        roles.require_actions()
        self.borders = Borders(self._steps, self.reading, known is GYMNASIUM)
        self.padding = self.borders.padding
        """Frames that are left out, which is known once the episodes have been read."""
        if self.reading.actions == "none":  # only now, as they tell the axes, and mark no episodes
            roles.keys["actions"] = None

    def episodes(self) -> Iterator[RawEpisode]:
        for row, span in self.borders.spans():
            end = span.stop
            if self.reading.black_frames == "padding":
                end -= black_at_the_end(self._steps.frames_of(self.roles.frames)(row, span))
                self.padding += span.stop - end
            if end > span.start:
                yield self._episode(row, slice(span.start, end))

    def _episode(self, row: int, span: slice) -> RawEpisode:
        roles, length = self.roles, span.stop - span.start
        following = roles.following(roles.frames)
        extends = bool(following) and not self.borders.leads_to_reset(row, span)

        def of_steps(key: str | None) -> NDArray[Any] | None:
            values = self._steps.per_step(key, row, span)
            is_between = key and (following or self._steps.steps_of(key) < self._steps.time)
            return values[: length + extends - 1] if is_between else values  # type: ignore[no-any-return]

        actions, rewards = of_steps(roles.keys["actions"]), of_steps(roles.keys["rewards"])
        states = self._steps.per_step(key := roles.keys["states"], row, span, whole=True)
        if states is not None and not np.isfinite(states).all():
            raise ContrastlabError(f"{key} must be finite numbers")
        if states is not None and extends:
            later = self._steps.per_step(roles.following(key), row, span, whole=True)
            states = _chained(states, later, str(key))

        def frames() -> NDArray[Any]:
            read = self._steps.frames_of(roles.frames)(row, span)
            if following and extends:
                return _chained(read, self._steps.frames_of(following)(row, span), roles.frames)
            return read

        return RawEpisode(
            frames, length + extends, actions, rewards, states, self._split(row, span)
        )

    def _split(self, row: int, span: slice) -> str:
        has_rows = self._steps.has_rows
        for key in self.roles.splits:
            array = self._steps.arrays[key]
            is_text = array.dtype.kind == "U" or h5py.check_string_dtype(array.dtype)
            if is_text and array.shape == (self._steps.rows if has_rows else self._steps.time,):
                rows = array[slice(row, row + 1) if has_rows else span]
                words = set(np.array(rows.tolist()).astype(str).flat)
                if len(words) == 1 and split_in(word := words.pop(), alone=True) is not None:
                    return str(word)
            raise ContrastlabError(
                f"{self.roles.shown(key)} must say train, validation or test for each "
                f"{'episode' if has_rows else 'frame, alike within an episode'}"
            )
        return ""


def black_at_the_end(frames: NDArray[Any]) -> int:
    """Returns how many of the last frames are all zeros."""
    return next((n for n, frame in enumerate(frames[::-1]) if frame.any()), len(frames))


def _chained(current: NDArray[Any], following: NDArray[Any], key: str) -> NDArray[Any]:
    """Returns the steps + 1 values that the arrays of current and of next values hold."""
    if current.shape != following.shape or not np.array_equal(current[1:], following[:-1], True):
        raise ContrastlabError(
            f"next_{key} is not {key} one action later: store episodes in order, and mark their "
            "ends in an array done"
        )
    return np.concatenate([current, following[-1:]])
