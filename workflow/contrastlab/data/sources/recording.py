"""Cuts the arrays of one file or group into episodes."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from contrastlab.config.datasets import Reading
from contrastlab.config.own_splits import split_in
from contrastlab.data.doubts import Choice, Doubt
from contrastlab.data.sources import borders
from contrastlab.data.sources.array_files import with_rows_first
from contrastlab.data.sources.array_roles import Roles
from contrastlab.data.sources.axes import fits, layout_of, leading_shapes, sizes_of
from contrastlab.data.sources.borders import AUTORESETS, Marks
from contrastlab.data.sources.known_formats import GYMNASIUM, KnownFormat
from contrastlab.errors import ContrastlabError

MAX_EPISODE_GB = 4
MAX_STEP_SIZE = 65_536  # numbers in an action or a state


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
        self.reading, self._known = known.applied_to(given), known
        self.roles = roles = Roles(arrays, self.reading)
        self.layout = self.reading.layout or layout_of(roles, known is GYMNASIUM)
        self.sizes = sizes_of(roles, self.layout)
        self._rows, self._time = self.sizes.get("N", 1), self.sizes["T"]
        self._arrays, self._swapped = arrays, dict[str, Any]()
        self.autoreset, self._frames_go_on = self.reading.autoreset, False
        if (rewards := roles.keys["rewards"]) and not self._is_series(rewards):
            roles.keys["rewards"] = None
        roles.require_actions()
        for key in roles.unexplained():
            if choices := self._possible_roles(key):
                skip = ("skip", [*self.reading.skip, *roles.unexplained()], "none marks episodes")
                raise Doubt(f"{roles.shown(key)} may mark episodes", [*choices, skip])
        if self.reading.actions == "none":  # only now, as they tell the axes, and mark no episodes
            roles.keys["actions"] = None
        self._starts, self._kept = self._borders()
        self.padding = int((~self._kept).sum())

    def episodes(self) -> Iterator[RawEpisode]:
        return (self._episode(*one) for one in borders.spans_of(self._starts, self._kept))

    def _borders(self) -> tuple[Marks, Marks]:
        """Returns where episodes start, and which frames are in one."""
        starts, ends, padding = np.zeros((3, self._rows, self._time), bool)
        exact, flags = [], []
        for key, role in self.roles.markers.items():
            if role in ("ends", "continues"):
                marks = (self._series(key) != 0) == (role == "ends")
                ends[:, : marks.shape[1]] |= marks
                flags.append(key)
                continue
            exact.append(key)
            if role == "mask":
                padding |= self._series(key, whole=True) == 0
            elif role != "lengths":
                starts |= borders.starts_in(role, key, self._series(key, whole=True))
            elif (table := self._table(key)) is None:
                raise ContrastlabError(
                    f"{self.roles.shown(key)} does not divide {self._time:,} steps into episodes"
                )
            elif "N" in self.sizes:
                padding |= np.arange(self._time) >= table[:, None]
            else:
                starts[0, table] = True
        # A flag on the last step, or on the last transition, ends what ends anyway.
        last = min((self._series(key).shape[1] for key in flags), default=self._time) - 1
        per_frame = last == self._time - 1
        unexplained = ends[:, :last] & ~(starts | padding)[:, 1 : last + 1]
        if unexplained.any() and not self.autoreset:
            if exact:
                skip = ("skip", [*self.reading.skip, *flags], f"only {exact[0]} marks episodes")
                raise Doubt(
                    f"{flags[0]} ends episodes where {exact[0]} does not", [skip, *_resets()]
                )
            self.autoreset = self._autoreset(ends, flags, per_frame)
        self._frames_go_on = self._goes_on(ends[:, :-1] | starts[:, 1:])
        # A flag on a transition leaves the frame that it leads to in the episode.
        keeps_next = self.autoreset == "next_step" or (self.autoreset == "none" and not per_frame)
        after = min(1 + keeps_next, self._time)
        if self.autoreset == "none":
            padding[:, after:] |= np.logical_or.accumulate(ends, axis=1)[:, :-after]
        elif self.autoreset:
            starts[:, after:] |= ends[:, :-after]
        self._ends_at_reset = ends[:, -after] & (self.autoreset in ("same_step", "next_step"))
        return starts, ~padding

    def _autoreset(self, ends: Marks, flags: list[str], per_frame: bool) -> Any:
        """Returns what follows an end, if the arrays leave one way."""
        repeats = bool((ends[:, 1:] & ends[:, :-1]).any())
        following = self.roles.following(self.roles.frames)
        if following and not self._goes_on(ends[:, :-1]):
            return "same_step"
        jump = None if repeats else borders.resets_after(ends, self._frames_of(self.roles.frames))
        # Whole episodes, end to end, each with a flag on its last frame.
        is_plain = "N" not in self.sizes and ends[0, -1] and not following
        if self._known is GYMNASIUM and jump == 2 and not self._is_rewarded(ends):
            return "next_step"
        if per_frame and not repeats and (jump == 1 or (is_plain and jump is None)):
            return "same_step"
        first = [("keys.starts", key, "it marks first frames") for key in flags if per_frame]
        skip = ("skip", [*self.reading.skip, *flags], "the episode goes on, as after a success")
        raise Doubt(
            f"what follows an end in {' or '.join(flags)} is unclear",
            [*_resets(), *first[:1], skip],
        )

    def _is_rewarded(self, ends: Marks) -> bool:
        """Whether a step after an end has a reward, which the step that resets never has."""
        key = self.roles.keys["rewards"]
        rewards = self._series(key)[:, 1:] if key else np.zeros_like(ends)
        return bool(rewards[ends[:, : rewards.shape[1]]].any())

    def _goes_on(self, ends: Marks) -> bool:
        """Whether each sampled end's next frame is also the following step's frame."""
        if not (following := self.roles.following(self.roles.frames)) or not ends.any():
            return False
        current, later = self._frames_of(self.roles.frames), self._frames_of(following)
        return all(
            np.array_equal(later(row, slice(at, at + 1)), current(row, slice(at + 1, at + 2)))
            for row, at in np.argwhere(ends)[: borders.SAMPLED_ENDS].tolist()
        )

    def _possible_roles(self, key: str) -> list[Choice]:
        if self._is_series(key, "biufSU"):
            return borders.possible_roles(key, self._series(key))
        table = self._table(key)
        marks = table is not None and (
            table.min() < self._time if "N" in self.sizes else len(table) > 1
        )
        return [("keys.lengths", key, "it has each episode's length, offset or end")] * bool(marks)

    def _table(self, key: str) -> NDArray[Any] | None:
        """Returns each row's length, or else the starts in one long array."""
        array = self._arrays[key]
        if array.dtype.kind not in "iuf" or math.prod(array.shape) > max(
            self._time / 2, self._rows
        ):
            return None
        table = np.ravel(array[()])
        if "N" not in self.sizes:
            return borders.starts_in_table(table, self._time)
        is_whole = len(table) == self._rows and (table == table.round()).all()
        return table if is_whole and 0 < table.min() <= table.max() <= self._time else None

    def _episode(self, row: int, span: slice) -> RawEpisode:
        roles, length = self.roles, span.stop - span.start
        following = roles.following(roles.frames)
        # Where frames run on through a reset, an end's next frame belongs to the next episode.
        is_reset = self._frames_go_on and (span.stop < self._time or self._ends_at_reset[row])
        extends = bool(following) and not is_reset
        actions, rewards = (
            self._per_step(roles.keys[r], row, span) for r in ("actions", "rewards")
        )
        if actions is not None and (
            following or self._steps_of(roles.keys["actions"]) < self._time
        ):
            actions = actions[: length + extends - 1]
        if rewards is not None and (
            following or self._steps_of(roles.keys["rewards"]) < self._time
        ):
            rewards = rewards[: length + extends - 1]
        states = self._per_step(key := roles.keys["states"], row, span, whole=True)
        if states is not None and not np.isfinite(states).all():
            raise ContrastlabError(f"{key} must be finite numbers")
        if states is not None and extends:
            later = self._per_step(roles.following(key), row, span, whole=True)
            states = _chained(states, later, str(key))

        def frames() -> NDArray[Any]:
            read = self._frames_of(roles.frames)(row, span)
            if following and extends:
                return _chained(read, self._frames_of(following)(row, span), roles.frames)
            return read

        return RawEpisode(
            frames, length + extends, actions, rewards, states, self._split(row, span)
        )

    def _split(self, row: int, span: slice) -> str:
        has_rows = "N" in self.sizes
        for key in self.roles.splits:
            array = self._arrays[key]
            is_text = array.dtype.kind == "U" or h5py.check_string_dtype(array.dtype)
            if is_text and array.shape == (self._rows if has_rows else self._time,):
                rows = array[slice(row, row + 1) if has_rows else span]
                words = set(np.array(rows.tolist()).astype(str).flat)
                if len(words) == 1 and split_in(word := words.pop(), alone=True) is not None:
                    return str(word)
            raise ContrastlabError(
                f"{self.roles.shown(key)} must say train, validation or test for each "
                f"{'episode' if has_rows else 'frame, alike within an episode'}"
            )
        return ""

    def _frames_of(self, key: str) -> Callable[[int, slice], NDArray[Any]]:
        array, axes = self._arrays[key], "T" + self.layout.lstrip("NT")

        def read(row: int, span: slice) -> NDArray[Any]:
            values = (span.stop - span.start) * math.prod(array.shape[1 - len(axes) :])
            if (size := values * array.dtype.itemsize / 1e9) > MAX_EPISODE_GB:
                raise ContrastlabError(
                    f"an episode would fill {size:,.0f} GB, and the limit is {MAX_EPISODE_GB}: cut "
                    "it up, or mark its parts in an array is_first"
                )
            frames = self._read(key, row, span)
            return frames[:, None] if axes == "THW" else np.moveaxis(frames, axes.index("C"), 1)

        return read

    def _per_step(self, key: str | None, row: int, span: slice, whole: bool = False) -> Any:
        """Returns one episode's part of an array, as (steps, size)."""
        if key is None:
            return None
        self._check_steps(key, whole)
        if (size := math.prod(self._arrays[key].shape[self._lead :])) > MAX_STEP_SIZE:
            raise ContrastlabError(
                f"{key} has {size:,} numbers a step; the limit is {MAX_STEP_SIZE:,}"
            )
        values = self._read(key, row, span)
        return values.reshape(len(values), size)

    def _check_steps(self, key: str, whole: bool, kinds: str = "biuf") -> None:
        """`whole` asks for a value at each frame, where one for each transition will not do."""
        array, fitting = self._arrays[key], leading_shapes(self.sizes)[whole:]
        if array.shape[: self._lead] not in fitting or array.dtype.kind not in kinds:
            raise ContrastlabError(
                f"{self.roles.shown(key)} must be numbers whose shape starts with "
                f"{' or '.join(map(str, fitting))}, as {self.roles.shown(self.roles.frames)} is "
                f"read as {self.layout}. If that is wrong, give `layout`"
            )

    def _is_series(self, key: str, kinds: str = "biuf") -> bool:
        array = self._arrays[key]
        is_single = math.prod(array.shape[self._lead :]) == 1
        return is_single and array.dtype.kind in kinds and fits(array, self.sizes)

    def _series(self, key: str, whole: bool = False) -> NDArray[Any]:
        """Returns an array with one value a step, as (rows, time)."""
        self._check_steps(key, whole, "biufSU")
        if not self._is_series(key, "biufSU"):
            raise ContrastlabError(f"{self.roles.shown(key)} must have one value a step")
        values: NDArray[Any] = self._arrays[key][:]
        steps = self._steps_of(key)
        return (
            values.reshape(steps, self._rows).T
            if self._time_first
            else values.reshape(self._rows, steps)
        )

    def _read(self, key: str, row: int, span: slice) -> NDArray[Any]:
        array = self._arrays[key]
        if self._time_first:
            array = self._swapped[key] = self._swapped.get(key) or with_rows_first(array)
        values: NDArray[Any] = array[row, span] if "N" in self.sizes else array[span]
        return values

    def _steps_of(self, key: str | None) -> int:
        return int(self._arrays[str(key)].shape[self.layout.index("T")])

    @cached_property
    def _lead(self) -> int:
        return 1 + ("N" in self.sizes)

    @cached_property
    def _time_first(self) -> bool:
        return self.layout.startswith("TN")


def _resets() -> list[Choice]:
    return [("autoreset", *choice) for choice in AUTORESETS.items()]


def _chained(current: NDArray[Any], following: NDArray[Any], key: str) -> NDArray[Any]:
    """Returns the steps + 1 values that the arrays of current and of next values hold."""
    if current.shape != following.shape or not np.array_equal(current[1:], following[:-1], True):
        raise ContrastlabError(
            f"next_{key} is not {key} one action later: store episodes in order, and mark their "
            "ends in an array done"
        )
    return np.concatenate([current, following[-1:]])
