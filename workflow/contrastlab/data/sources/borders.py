"""Finds where episodes start and end, in arrays that hold several."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.datasets import Reading
from contrastlab.data.doubts import Choice, Doubt
from contrastlab.data.sources import marks
from contrastlab.data.sources.marks import Marks
from contrastlab.data.sources.step_arrays import StepArrays
from contrastlab.errors import ContrastlabError

AUTORESETS = {
    "same_step": "the frame after an end starts the next episode",
    "next_step": "the frame after an end is that episode's last, as in Gymnasium 1",
    "none": "all that follows the first end is padding",
}
LENGTH = re.compile("(?i)len|steps|horizon")


class Borders:
    def __init__(self, steps: StepArrays, reading: Reading, is_vector_log: bool) -> None:
        self._steps, self._roles, self._skip = steps, steps.roles, reading.skip
        self._rows, self._time = steps.rows, steps.time
        self.autoreset, self._is_vector_log = reading.autoreset, is_vector_log
        for key in (unexplained := self._roles.unexplained()):
            if (choices := self._possible_roles(key)) or self._has_marking_column(key):
                hint = "" if choices else ": if so, save that column as an array of its own"
                skip = ("skip", [*self._skip, *unexplained], "none marks episodes")
                raise Doubt(f"{self._roles.shown(key)} may mark episodes{hint}", [*choices, skip])
        self._starts, self._kept = self._find()
        self.padding = int((~self._kept).sum())

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Yields each episode's row and frames."""
        for row, (starts, kept) in enumerate(zip(self._starts, self._kept, strict=True)):
            cuts = np.flatnonzero(starts[1:] | (kept[1:] != kept[:-1])) + 1
            for first, end in pairwise([0, *cuts.tolist(), len(starts)]):
                if kept[first]:
                    yield row, slice(first, end)

    def leads_to_reset(self, row: int, span: slice) -> bool:
        """Whether an episode's last next frame is already the next episode's first."""
        is_cut = span.stop < self._time or self._ends_at_reset[row]
        return bool(self._frames_go_on and is_cut)

    def _find(self) -> tuple[Marks, Marks]:
        """Returns where episodes start, and which frames are in one."""
        starts, ends, padding = np.zeros((3, self._rows, self._time), bool)
        exact, flags = [], []
        for key, role in self._roles.markers.items():
            if role in ("ends", "continues"):
                flagged = (self._steps.series(key) != 0) == (role == "ends")
                ends[:, : flagged.shape[1]] |= flagged
                flags.append(key)
                continue
            exact.append(key)
            if role == "mask":
                is_padding = self._steps.series(key) == 0  # of a step, for the frame it leads to
                padding[:, self._time - is_padding.shape[1] :] |= is_padding
            elif role != "lengths":
                starts |= marks.starts_in(role, key, self._steps.series(key, whole=True))
            elif (table := self._table(key)) is None:
                raise ContrastlabError(
                    f"{self._roles.shown(key)} does not divide {self._time:,} steps into episodes"
                )
            elif self._steps.has_rows:
                padding |= np.arange(self._time) >= self._lengths_in_frames(key, table)[:, None]
            else:
                starts[0, table] = True
        # A flag on the last step, or on the last transition, ends what ends anyway.
        last = min((self._steps.series(key).shape[1] for key in flags), default=self._time) - 1
        per_frame = last == self._time - 1
        unexplained = ends[:, :last] & ~(starts | padding)[:, 1 : last + 1]
        if unexplained.any() and not self.autoreset:
            if exact:
                skip = ("skip", [*self._skip, *flags], f"only {exact[0]} marks episodes")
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
        following = self._roles.following(self._roles.frames)
        if following and not self._goes_on(ends[:, :-1]):
            return "same_step"
        jump = (
            None if repeats else marks.resets_after(ends, self._steps.frames_of(self._roles.frames))
        )
        # Whole episodes, end to end, each with a flag on its last frame.
        is_plain = not self._steps.has_rows and ends[0, -1] and not following
        if self._is_vector_log and jump == 2 and not self._is_rewarded(ends):
            return "next_step"
        if per_frame and not repeats and (jump == 1 or (is_plain and jump is None)):
            return "same_step"
        first = [("keys.starts", key, "it marks first frames") for key in flags if per_frame]
        skip = ("skip", [*self._skip, *flags], "the episode goes on, as after a success")
        raise Doubt(
            f"what follows an end in {' or '.join(flags)} is unclear",
            [*_resets(), *first[:1], skip],
        )

    def _is_rewarded(self, ends: Marks) -> bool:
        """Whether a step after an end has a reward, which the step that resets never has."""
        key = self._roles.keys["rewards"]
        rewards = self._steps.series(key)[:, 1:] if key else np.zeros_like(ends)
        return bool(rewards[ends[:, : rewards.shape[1]]].any())

    def _goes_on(self, ends: Marks) -> bool:
        """Whether each sampled end's next frame is also the following step's frame."""
        if not (following := self._roles.following(self._roles.frames)) or not ends.any():
            return False
        current, later = self._steps.frames_of(self._roles.frames), self._steps.frames_of(following)
        return all(
            np.array_equal(later(row, slice(at, at + 1)), current(row, slice(at + 1, at + 2)))
            for row, at in np.argwhere(ends)[: marks.SAMPLED_ENDS].tolist()
        )

    def _possible_roles(self, key: str) -> list[Choice]:
        if self._steps.is_series(key, "biufSU"):
            return marks.possible_roles(key, self._steps.series(key))
        is_other_scalar = not self._steps.arrays[key].shape and not LENGTH.search(key)
        if is_other_scalar or (table := self._table(key)) is None:
            return []
        divides = table.min() < self._time if self._steps.has_rows else len(table) > 1
        meaning = "it has each episode's length, offset or end"
        return [("keys.lengths", key, meaning)] if divides else []

    def _has_marking_column(self, key: str) -> bool:
        """Whether it is a few whole numbers a step, such as the episode and the step."""
        array = self._steps.arrays[key]
        if array.dtype.kind not in "iu" or array.shape not in ((self._time, 2), (self._time, 3)):
            return False
        return any(marks.possible_roles(key, column[None]) for column in array[:].T)

    def _lengths_in_frames(self, key: str, table: NDArray[Any]) -> NDArray[Any]:
        """Where there is an action fewer than frames, lengths may count either."""
        actions = self._roles.keys["actions"]
        if not actions or self._steps.steps_of(actions) == self._time:
            return table
        if table.max() < self._time - 1:
            raise ContrastlabError(f"{key} may count frames or actions: pad only to the longest")
        return np.asarray(table + self._time - table.max())

    def _table(self, key: str) -> NDArray[Any] | None:
        """Returns each row's length, or else the starts in one long array."""
        array = self._steps.arrays[key]
        if array.dtype.kind not in "iuf" or math.prod(array.shape) > max(
            self._time / 2, self._rows
        ):
            return None
        table = np.ravel(array[()])
        if not self._steps.has_rows:
            return marks.starts_in_table(table, self._time)
        is_whole = len(table) == self._rows and (table == table.round()).all()
        return table if is_whole and 0 < table.min() <= table.max() <= self._time else None


def _resets() -> list[Choice]:
    return [("autoreset", *choice) for choice in AUTORESETS.items()]
