"""Tells what kind of actions a user's arrays hold, and which frames each lies between."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.datasets import Reading
from contrastlab.data.doubts import Doubt
from contrastlab.data.episodes import MAX_ACTIONS
from contrastlab.errors import ContrastlabError

TIMINGS = {
    "after_frame": "each action was taken at its frame, so the last leads nowhere",
    "before_frame": "each action led to its frame, so the first is padding",
}
NO_ACCIDENT = 20  # episodes that all start or end with the discrete action 0


class ActionSurvey:
    """`add` each episode, `conclude`, and then get each one `converted`."""

    def __init__(self, reading: Reading, pads_with_zero: bool) -> None:
        self.kind, self.timing = reading.actions, reading.action_timing
        self.count, self._pads_with_zero = reading.action_count or 0, pads_with_zero
        self.one_per_frame, self._timing_matters = False, False
        # With an action for each frame, one is left over, and it is not yet known which.
        self._taken = {timing: _Values() for timing in TIMINGS}
        self._spare = {timing: _Values() for timing in TIMINGS}

    def add(self, actions: NDArray[Any] | None, frames: int) -> None:
        if actions is None:
            self.kind = "none"
            return
        if len(actions) == frames:
            self.one_per_frame = True
            self._timing_matters |= bool((actions != actions[0]).any())
            self._spare["before_frame"].add(actions[:1])
            self._spare["after_frame"].add(actions[-1:])
        for timing, values in self._taken.items():
            values.add(between_frames(actions, frames, timing))

    def conclude(self) -> dict[str, Any]:
        """Returns the keys of an entry that say how they are read."""
        if self.kind == "none":
            self.count = 1
            return {"actions": "none", "action_timing": None}
        if self._timing_matters and not self.timing:
            if len(padded := list(filter(self._is_padded, TIMINGS))) != 1:
                raise Doubt(
                    "there is an action for each frame, and nothing shows which is left over",
                    [("action_timing", *choice) for choice in TIMINGS.items()],
                )
            self.timing = padded[0]  # type: ignore[assignment]
        seen = self._taken[self.timing or "after_frame"]
        if seen.finite < seen.rows:
            raise ContrastlabError("the actions must be finite numbers")
        self.kind = self.kind or ("discrete" if seen.discrete else "continuous")
        if self.kind == "continuous":
            self.count = seen.size
            return {"actions": self.kind, "action_timing": self.timing}
        if not seen.discrete:
            raise ContrastlabError("discrete actions must be whole numbers, or one-hot vectors")
        needed = seen.size if seen.size > 1 else int(max(seen.high, 0)) + 1
        if seen.low < 0 or needed > (self.count or MAX_ACTIONS):
            raise Doubt(
                f"the actions run from {seen.low:g} to {seen.high:g}, and discrete ones are "
                f"numbered from 0, and below {self.count or MAX_ACTIONS:,}",
                [("actions", "continuous", "they are amounts"), ("actions", "none", "ignore them")],
            )
        self.count = self.count or needed
        return {"actions": self.kind, "action_timing": self.timing, "action_count": self.count}

    def _is_padded(self, timing: str) -> bool:
        """Whether what this timing leaves over is, in every episode, no action at all."""
        spare, taken = self._spare[timing], self._taken[timing]
        if not spare.finite:
            return True
        if spare.low == spare.high == -1:
            return taken.discrete and taken.low >= 0
        if not spare.low == spare.high == 0:
            return False
        is_rare = not taken.whole or taken.low < 0 or spare.rows >= NO_ACCIDENT
        return (taken.discrete and taken.size > 1) or (self._pads_with_zero and is_rare)

    def converted(self, actions: NDArray[Any] | None, frames: int) -> NDArray[Any]:
        """Returns (frames - 1,) integers, or (frames - 1, size) floats."""
        if actions is None:
            return np.zeros(frames - 1, np.int64)
        taken = between_frames(actions, frames, self.timing)
        if self.kind == "continuous":
            return taken.astype(np.float32)
        return (taken.argmax(1) if taken.shape[1] > 1 else taken[:, 0]).astype(np.int64)


class _Values:
    def __init__(self) -> None:
        self.low, self.high, self.size, self.rows, self.finite = np.inf, -np.inf, 1, 0, 0
        self.whole = self._one_hot = True

    @property
    def discrete(self) -> bool:
        return self._one_hot if self.size > 1 else self.whole

    def add(self, actions: NDArray[Any]) -> None:
        values, self.size = actions.astype(float), actions.shape[1]
        self.rows += len(values)
        self.finite += int(np.isfinite(values).all(1).sum())
        self.low, self.high = values.min(initial=self.low), values.max(initial=self.high)
        self.whole &= bool((values == values.round()).all())
        one_hot = ((values == 1).sum(1) == 1) & ((values == 0).sum(1) == self.size - 1)
        self._one_hot &= bool(one_hot.all())


def between_frames(values: NDArray[Any], frames: int, timing: str | None) -> NDArray[Any]:
    """Leaves out the spare one, if there is a value for each frame."""
    starts_spare = len(values) == frames and timing == "before_frame"
    return values[1:] if starts_spare else values[: frames - 1]
