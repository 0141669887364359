"""Tells what kind of actions a user's arrays hold, and which frames each lies between."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.datasets import Reading
from contrastlab.data.episodes import MAX_ACTIONS
from contrastlab.errors import ContrastlabError


class ActionSurvey:
    """`add` each episode, `conclude`, and then get each one `converted`."""

    def __init__(self, reading: Reading) -> None:
        self.kind, self.timing, self.count = reading.actions, reading.action_timing, 1
        self._one_per_frame, self._starts_blank = False, True
        # With an action for each frame, one is left over, and it is not yet known which.
        self._seen = {"after_frame": _Values(), "before_frame": _Values()}

    def add(self, actions: NDArray[Any] | None, frames: int, has_starts: bool) -> None:
        if actions is None:
            self.kind = "none"
            return
        if len(actions) == frames:
            first = actions[0].astype(float)
            zero_is_padding = has_starts or len(first) > 1
            is_blank = (
                np.isnan(first).all()
                or first.tolist() == [-1]
                or (zero_is_padding and not first.any())
            )
            self._one_per_frame, self._starts_blank = True, self._starts_blank and is_blank
        for timing, values in self._seen.items():
            values.add(_between_frames(actions, frames, timing))

    def conclude(self) -> list[str]:
        """Returns notes on what was assumed."""
        if self.kind == "none":
            return []
        notes = []
        if not self.timing:
            self.timing = (
                "before_frame" if self._one_per_frame and self._starts_blank else "after_frame"
            )
            if self._one_per_frame:
                notes.append(
                    f"there is an action for each frame, read as action_timing: {self.timing}"
                )
        seen = self._seen[self.timing]
        if not seen.finite:
            raise ContrastlabError("the actions must be finite numbers")
        self.kind = self.kind or ("discrete" if seen.discrete else "continuous")
        self.count = seen.size if self.kind == "continuous" or seen.size > 1 else int(seen.high) + 1
        if self.kind == "discrete" and not seen.discrete:
            raise ContrastlabError("discrete actions must be whole numbers, or one-hot vectors")
        if self.kind == "discrete" and (seen.low < 0 or self.count > MAX_ACTIONS):
            raise ContrastlabError(
                f"the actions run from {seen.low:g} to {seen.high:g}, and must be numbered from 0, "
                f"and below {MAX_ACTIONS:,}. If they are amounts, give actions: continuous"
            )
        return notes

    def converted(self, actions: NDArray[Any] | None, frames: int) -> NDArray[Any]:
        """Returns (frames - 1,) integers, or (frames - 1, size) floats."""
        if actions is None:
            return np.zeros(frames - 1, np.int64)
        taken = _between_frames(actions, frames, str(self.timing))
        if self.kind == "continuous":
            return taken.astype(np.float32)
        return (taken.argmax(1) if taken.shape[1] > 1 else taken[:, 0]).astype(np.int64)


class _Values:
    def __init__(self) -> None:
        self.low, self.high, self.size, self.finite, self.discrete = 0.0, 0.0, 1, True, True

    def add(self, actions: NDArray[Any]) -> None:
        values, self.size = actions.astype(float), actions.shape[1]
        self.finite &= bool(np.isfinite(values).all())
        self.low, self.high = values.min(initial=self.low), values.max(initial=self.high)
        one_hot = ((values == 1).sum(1) == 1) & ((values == 0).sum(1) == self.size - 1)
        self.discrete &= bool((one_hot if self.size > 1 else values == values.round()).all())


def _between_frames(actions: NDArray[Any], frames: int, timing: str) -> NDArray[Any]:
    return (
        actions[1:]
        if len(actions) == frames and timing == "before_frame"
        else actions[: frames - 1]
    )
