"""Episodes in memory: the same arrays for every world."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from contrastlab.config.own_splits import in_split
from contrastlab.errors import ContrastlabError

NO_ACTION = -1
MAX_ACTIONS = 65_536
MAX_CHANNELS = 12
MAX_CLASSES = 256  # of a label
PART_BYTES = 2**24
PER_FRAME = ("frames", "actions", "states", "rewards")


@dataclass(frozen=True)
class Episodes:
    """Episodes laid end to end, in the arrays of our file format.

    An observation is `stack` successive frames, joined by channel. `states` may be None.
    """

    frames: NDArray[np.uint8]
    """(frames, channels, height, width)"""
    actions: NDArray[Any]
    """(frames,) The action taken after each frame, or NO_ACTION if no observation leads on.

    Continuous actions are (frames, action_count) floats.
    """
    states: NDArray[Any] | None
    """(frames, state size) The true state at each frame, if known."""
    lengths: NDArray[np.integer]
    """(episodes,) Frames in each episode."""
    action_count: int
    stack: int = 1
    newest_first: bool = False
    details: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Further facts, one value per episode."""
    about: dict[str, Any] = field(default_factory=dict)
    """How the episodes were made."""
    rewards: NDArray[np.float32] | None = None
    """(frames,) The reward for the action after each frame, or 0 where there is none, if known."""

    def __post_init__(self) -> None:
        if self.frames.dtype != np.uint8 or self.frames.ndim != 4:
            raise ContrastlabError("frames must be uint8, as (frames, channels, height, width)")
        _, first, _, last = self.frames.shape
        if last <= 4 < first or last <= MAX_CHANNELS < first:
            raise ContrastlabError(
                f"frames must be (frames, channels, height, width), and {self.frames.shape} has "
                "its channels last: pass frames.transpose(0, 3, 1, 2)"
            )
        if not 1 <= self.action_count <= MAX_ACTIONS:
            raise ContrastlabError(
                f"there are {self.action_count:,} actions; the limit is {MAX_ACTIONS:,}"
            )
        if len(self) == 0 or not 1 <= self.stack <= self.lengths.min():
            raise ContrastlabError("there is no episode, or one holds no whole observation")
        total = int(self.lengths.sum())
        for name, array in self._per_frame().items():
            if len(array) != total:
                raise ContrastlabError(f"there are {len(array)} {name} for {total} time steps")

        ends = np.cumsum(self.lengths)
        step = np.arange(total) - np.repeat(ends - self.lengths, self.lengths)
        leads_on = step >= self.stack - 1
        leads_on[ends - 1] = False
        taken = self.actions[leads_on]
        if self.continuous:
            if taken.shape[1:] != (self.action_count,) or not np.isfinite(taken).all():
                raise ContrastlabError(
                    f"actions must be (frames,) integers, or finite (frames, action_count); these "
                    f"are {self.actions.shape}, with action_count {self.action_count}"
                )
        elif taken.dtype.kind == "f" and (taken != taken.round()).any():
            raise ContrastlabError(
                "continuous actions must be (frames, action_count), even if that is 1"
            )
        elif ((taken < 0) | (taken >= self.action_count)).any():
            raise ContrastlabError(f"an action lies outside 0 to {self.action_count - 1}")

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def continuous(self) -> bool:
        return self.actions.ndim > 1

    @property
    def steps(self) -> int:
        """Actions per episode, for work that needs episodes of one length."""
        if self.lengths.min() != self.lengths.max():
            raise ContrastlabError("the episodes differ in length, and must all have the same")
        return int(self.lengths[0]) - self.stack

    @property
    def observation_shape(self) -> tuple[int, int, int]:
        _, channels, height, width = self.frames.shape
        return channels * self.stack, height, width

    def spans(self) -> list[range]:
        """Returns the frame numbers of each episode."""
        return [range(*ends) for ends in pairwise([0, *np.cumsum(self.lengths).tolist()])]

    def episode(self, number: int) -> Self:
        first = int(self.lengths[:number].sum())
        details = {name: values[number : number + 1] for name, values in self.details.items()}
        return self.piece(first, first + int(self.lengths[number]), details)

    def chosen(self, wanted: NDArray[np.bool_]) -> Self:
        """Returns the episodes for which `wanted` (episodes,) is true."""
        frames = np.repeat(wanted, self.lengths)
        return replace(
            self,
            **{name: array[frames] for name, array in self._per_frame().items()},
            lengths=self.lengths[wanted],
            details={name: values[wanted] for name, values in self.details.items()},
        )

    def of_split(self, split: str) -> Self:
        """Returns the user's split `train` or `test`, or all episodes if there is no split."""
        splits = self.details.get("split")
        return self if splits is None else self.chosen(np.array(in_split(list(splits), split)))

    def piece(self, first: int, end: int, details: dict[str, Any] | None = None) -> Self:
        """Returns these frames as one episode."""
        steps = slice(first + self.stack - 1, end - 1)
        taken, rewards = self.actions[steps], self.rewards
        return replace(
            self,
            frames=self.frames[first:end],
            actions=padded_actions(
                taken if self.continuous else taken.astype(np.int64), self.stack
            ),
            states=None if self.states is None else self.states[first:end],
            lengths=np.array([end - first]),
            details=details or {},
            rewards=None if rewards is None else padded_rewards(rewards[steps], self.stack),
        )

    def without_actions(self) -> Self:
        """Returns them with one action, which is always taken."""
        return replace(self, actions=np.zeros(len(self.frames), np.int64), action_count=1)

    def with_channels(self, wanted: Sequence[int] | None) -> Self:
        if wanted and max(wanted) >= (count := self.frames.shape[1]):
            raise ContrastlabError(f"encoder_channels count from 0, and the frames have {count}")
        return replace(self, frames=self.frames[:, wanted]) if wanted else self

    def first_states(self) -> NDArray[Any] | None:
        """Returns the true state at each episode's first observation: (episodes, state size)."""
        firsts = [span[self.stack - 1] for span in self.spans()]
        return None if self.states is None else self.states[firsts]

    def observation_frames(self) -> NDArray[np.intp]:
        """Returns each observation's frame numbers in order: (episodes, steps + 1, stack)."""
        ages = np.arange(self.stack)
        return self._newest()[..., None] - (ages if self.newest_first else ages[::-1])

    def observation_actions(self) -> NDArray[Any]:
        """Returns the action after each observation but the last: (episodes, steps, ...)."""
        return self.actions[self._newest()[:, :-1]].astype(
            np.float32 if self.continuous else np.int64
        )

    def observation_states(self) -> NDArray[Any] | None:
        """Returns the true state of each observation: (episodes, steps + 1, state size)."""
        return None if self.states is None else self.states[self._newest()]

    def distinct_observations(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Returns the row of each distinct observation, and for every row which of those it is.

        Rows count observations episode by episode.
        """
        numbers: dict[bytes, int] = {}
        ids = np.array([numbers.setdefault(frame.tobytes(), len(numbers)) for frame in self.frames])
        keys = ids[self.observation_frames()].reshape(-1, self.stack)
        _, firsts, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return firsts, inverse.reshape(-1)

    def _per_frame(self) -> dict[str, Any]:
        return {name: array for name in PER_FRAME if (array := getattr(self, name)) is not None}

    def _newest(self) -> NDArray[np.intp]:
        grid = np.arange(len(self.frames)).reshape(len(self), self.steps + self.stack)
        return grid[:, self.stack - 1 :]


def padded_actions(taken: NDArray[Any], stack: int = 1) -> NDArray[Any]:
    """Returns an action for each frame of one episode, given those between its observations."""
    padded = np.full(
        (len(taken) + stack, *taken.shape[1:]), 0 if taken.ndim > 1 else NO_ACTION, taken.dtype
    )
    padded[stack - 1 : -1] = taken
    return padded


def padded_rewards(earned: NDArray[Any], stack: int = 1) -> NDArray[np.float32]:
    return padded_actions(earned.astype(np.float32)[:, None], stack)[:, 0]


def in_parts(episodes: Iterable[Episodes]) -> Iterator[Episodes]:
    """Joins episodes into parts that are large enough to write quickly, and small in memory."""
    waiting, size = list[Episodes](), 0
    for one in episodes:
        waiting.append(one)
        if (size := size + one.frames.nbytes) >= PART_BYTES:
            yield concatenate(waiting)
            waiting, size = [], 0
    if waiting:
        yield concatenate(waiting)


def concatenate(parts: Iterable[Episodes]) -> Episodes:
    """Returns the parts as one, with the metadata of the first."""
    every = list(parts)
    first = every[0]
    if len(shapes := {part.frames.shape[1:] for part in every}) > 1:
        raise ContrastlabError(
            f"frames of {min(shapes)} and of {max(shapes)} cannot be joined: "
            "give the data set a `size`, and use contrastlab.collect"
        )
    arrays = {
        name: np.concatenate([getattr(part, name) for part in every])
        if all(getattr(part, name) is not None for part in every)
        else None
        for name in (*PER_FRAME, "lengths")
    }
    details = {name: np.concatenate([p.details[name] for p in every]) for name in first.details}
    actions = max(part.action_count for part in every)
    return replace(first, **arrays, action_count=actions, details=details)  # type: ignore[arg-type]


def episode_rng(seed: int, world: str, split: str, number: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(f"{world}/{split}".encode()), number])
