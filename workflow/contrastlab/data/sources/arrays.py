"""Makes episodes of named arrays, whatever their names, axes and types."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from contrastlab.config.datasets import Reading
from contrastlab.config.own_splits import split_in, splits_of
from contrastlab.data.episodes import MAX_CHANNELS, Episodes, padded_actions
from contrastlab.data.pixels import PixelRange
from contrastlab.data.sources.actions import ActionSurvey
from contrastlab.data.sources.array_files import Records
from contrastlab.data.sources.source import Source, some
from contrastlab.errors import ContrastlabError

# Names are compared in lower case, without a final s.
NAMES = {
    "frames": ("frame", "ob", "observation", "image", "img", "pixel", "rgb", "video", "arr_0"),
    "actions": ("action", "act"),
    "states": ("state", "state_id"),
}
STARTS = ("is_first", "first", "episode_start")
ENDS: tuple[str, ...] = (
    "is_last",
    "is_terminal",
    "done",
    "terminal",
    "termination",
    "terminated",
    "timeout",
)
ENDS += ("truncation", "truncated")
MAX_EPISODE_GB = 4
MAX_STEP_SIZE = 65_536  # numbers in an action or a state


class RawEpisode(NamedTuple):
    frames: Callable[[], NDArray[Any]]
    """Reads them, as (time, channels, height, width)."""
    length: int
    actions: NDArray[Any] | None
    """(time - 1 or time, size)"""
    states: NDArray[Any] | None
    split: str
    """What the array `split` says of it, if there is one."""


def open_arrays(kind: str, records: Records, reading: Reading) -> Source:
    """Reads twice, since the scale of pixels and the kind of actions depend on all episodes."""
    pixels, actions, lengths, notes = PixelRange(), ActionSurvey(reading), [], list[str]()
    forms, state_type, origins = set(), np.dtype(bool), []
    for name, arrays in records():
        with _named(name):
            record = _Record(arrays, reading)
            for raw in record.episodes():
                if record.frames.dtype != np.uint8:
                    pixels.add(raw.frames())
                actions.add(raw.actions, raw.length, record.has_starts)
                lengths.append(raw.length)
                origins.append(raw.split or name)
                if raw.states is not None:
                    state_type = np.promote_types(state_type, raw.states.dtype)
                sizes = (None if a is None else a.shape[1] for a in (raw.actions, raw.states))
                forms.add((record.channels, *sizes))
                if len(forms) > 1:
                    raise ContrastlabError(
                        "the channels, actions or states are unlike the earlier ones"
                    )
            notes = notes or record.notes()
    if not lengths:
        raise ContrastlabError("it holds no episode")
    notes += pixels.notes() + actions.conclude()

    def episodes() -> Iterator[Episodes]:
        for name, arrays in records():
            with _named(name):
                for raw in _Record(arrays, reading).episodes():
                    taken = padded_actions(actions.converted(raw.actions, raw.length))
                    frames = np.ascontiguousarray(pixels.to_bytes(raw.frames()))
                    states = None if raw.states is None else raw.states.astype(state_type)
                    yield Episodes(frames, taken, states, np.array([raw.length]), actions.count)

    return Source(kind, lengths, episodes, notes, splits=splits_of(origins))


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except ContrastlabError as error:
        raise ContrastlabError(f"in {name}, {error}" if name else str(error)) from error
    except OSError as error:
        raise ContrastlabError(f"{name or 'it'} is damaged ({error})") from error


class _Record:
    """The arrays of one file or group, which hold one episode or several."""

    def __init__(self, arrays: Mapping[str, Any], reading: Reading) -> None:
        self.arrays = arrays
        self.keys = {role: self._key_of(role, reading) for role in NAMES}
        self.flags = [key for key in arrays if _plain(key) in STARTS + ENDS]
        self.splits = [key for key in arrays if _plain(key) == "split"]
        self.has_starts = any(_plain(key) in STARTS for key in self.flags)
        if not self.keys["frames"]:
            raise ContrastlabError(f"no array is named as frames. {self._listing('frames')}")
        self.frames, actions = arrays[self.keys["frames"]], arrays.get(self.keys["actions"] or "")
        if actions is None and reading.actions != "none" and (reading.actions or self._unused()):
            raise ContrastlabError(
                f"no array is named as actions. {self._listing('actions')}, or give actions: none"
            )
        if actions is None:  # they tell the axes even where they are not wanted
            actions = next((arrays[k] for k in arrays if _plain(k) in NAMES["actions"]), None)
        self.layout = reading.layout or _layout_of(self.frames.shape, actions)
        sizes = dict(zip(self.layout, self.frames.shape, strict=False))
        if (
            len(self.layout) != len(self.frames.shape)
            or sizes.get("C", 1) > MAX_CHANNELS
            or 0 in sizes.values()
        ):
            raise ContrastlabError(
                f"{self._shown(self.keys['frames'])} does not fit the layout {self.layout}, with 1 "
                f"to {MAX_CHANNELS} channels: give `layout`"
            )
        self.count, self.time, self.channels = sizes.get("N"), sizes["T"], sizes.get("C", 1)

    def notes(self) -> list[str]:
        used = [f"{role} from {self._shown(key)}" for role, key in self.keys.items() if key]
        unused = [f"skipped arrays: {some(self._unused())}"] * bool(self._unused())
        return [f"{'; '.join(used)}; layout {self.layout}", *unused]

    def episodes(self) -> Iterator[RawEpisode]:
        for number in range(self.count or 1):
            actions = self._per_step(self.keys["actions"], number, fewest=self.time - 1)
            states = self._per_step(self.keys["states"], number, fewest=self.time)
            if states is not None and not np.isfinite(states).all():
                raise ContrastlabError(f"{self.keys['states']} must be finite numbers")
            starts = {0, self.time}
            for key in self.flags:
                flags = self._per_step(key, number, fewest=self.time - 1)
                assert flags is not None
                after = 0 if _plain(key) in STARTS else 1 + self.time - len(flags)
                starts |= {*(np.flatnonzero(flags.any(1)) + after).tolist()}
            for first, end in pairwise(sorted(starts)):
                yield self._episode(number, slice(first, end), actions, states)

    def _episode(self, number: int, span: slice, actions: Any, states: Any) -> RawEpisode:
        key, length = str(self.keys["frames"]), span.stop - span.start
        if actions is not None:
            actions = actions[span][: length - (len(actions) < self.time)]
        if states is not None:
            states = states[span]
        if following := self._next(key):  # transitions, as the C-SWM authors store them
            length += 1
            if states is not None:
                next_states = self._per_step(self._next(self.keys["states"]), number, self.time)
                if next_states is None:
                    raise ContrastlabError(f"it has {following}, and no next_{self.keys['states']}")
                states = _chained(states, next_states[span], str(self.keys["states"]))

        def frames() -> NDArray[Any]:
            read = self._frames(key, number, span)
            return _chained(read, self._frames(following, number, span), key) if following else read

        return RawEpisode(frames, length, actions, states, self._split_at(number, span))

    def _split_at(self, number: int, span: slice) -> str:
        for key in self.splits:
            array = self.arrays[key]
            is_text = array.dtype.kind == "U" or h5py.check_string_dtype(array.dtype)
            if is_text and array.shape == (self.count or self.time,):
                rows = array[slice(number, number + 1) if self.count else span]
                words = set(np.array(rows.tolist()).astype(str).flat)
                if len(words) == 1 and split_in(word := words.pop(), alone=True) is not None:
                    return str(word)
            raise ContrastlabError(
                f"{self._shown(key)} must say train, validation or test for each "
                f"{'episode' if self.count else 'frame, alike within an episode'}"
            )
        return ""

    def _frames(self, key: str, number: int, span: slice) -> NDArray[Any]:
        array, axes = self.arrays[key], self.layout.removeprefix("N")
        steps = self.time if self.count else span.stop - span.start
        size = steps * math.prod(array.shape[1 + bool(self.count) :]) * array.dtype.itemsize / 1e9
        if size > MAX_EPISODE_GB:
            raise ContrastlabError(
                f"an episode would fill {size:,.0f} GB, and the limit is {MAX_EPISODE_GB}: cut it "
                "up, or mark its parts in an array is_first"
            )
        frames: NDArray[Any] = array[number : number + 1][0][span] if self.count else array[span]
        return frames[:, None] if axes == "THW" else np.moveaxis(frames, axes.index("C"), 1)

    def _per_step(self, key: str | None, number: int, fewest: int) -> NDArray[Any] | None:
        """Returns one episode's part of an array, as (steps, size)."""
        if key is None:
            return None
        array, lead = self.arrays[key], (self.count,) if self.count else ()
        fitting = [(*lead, steps) for steps in range(fewest, self.time + 1)]
        if array.shape[: len(lead) + 1] not in fitting or array.dtype.kind not in "biuf":
            raise ContrastlabError(
                f"{self._shown(key)} must be numbers whose shape starts with "
                f"{' or '.join(map(str, fitting))}, as {self._shown(self.keys['frames'])} is "
                f"read as {self.layout}. If that is wrong, give `layout`"
            )
        if (size := math.prod(array.shape[len(lead) + 1 :])) > MAX_STEP_SIZE:
            raise ContrastlabError(
                f"{key} has {size:,} numbers a step; the limit is {MAX_STEP_SIZE:,}"
            )
        values: NDArray[Any] = array[number : number + 1][0] if self.count else array[:]
        return values.reshape(len(values), size)

    def _key_of(self, role: str, reading: Reading) -> str | None:
        if role == "actions" and reading.actions == "none":
            return None
        if given := getattr(reading.keys, role):
            found = [key for key in self.arrays if key == given]
            if not found:
                raise ContrastlabError(f"there is no array {given}. {self._listing(role)}")
        else:
            found = (
                [role]
                if role in self.arrays
                else [
                    k for k in self.arrays if _plain(k) in NAMES[role] and not k.startswith("next_")
                ]
            )
        for key in (key for key in found if self.arrays[key].dtype.hasobject):
            raise ContrastlabError(
                f"{key} holds Python objects, as when episodes differ in length, and those are "
                "never loaded: save a .npz of plain arrays for each episode, in one folder"
            )
        if role == "frames" and len(found) > 1:  # an observation may be a vector, beside an image
            most = max(len(self.arrays[key].shape) for key in found)
            found = [key for key in found if len(self.arrays[key].shape) == most]
        if len(found) > 1:
            raise ContrastlabError(
                f"{' or '.join(found)} could be the {role}. {self._listing(role)}"
            )
        return found[0] if found else None

    def _next(self, key: str | None) -> str | None:
        return f"next_{key}" if f"next_{key}" in self.arrays else None

    def _unused(self) -> list[str]:
        named = self.keys.values()
        used = {*self.flags, *self.splits, *named, *map(self._next, named)}
        return [key for key in self.arrays if key not in used]

    def _shown(self, key: str | None) -> str:
        return f"{key} ({self.arrays[str(key)].dtype}, shape {self.arrays[str(key)].shape})"

    def _listing(self, role: str) -> str:
        found = some(list(map(self._shown, self.arrays)), 12) or "no array"
        return f"It has {found}. Name one with keys: {{{role}: NAME}}"


def _plain(key: str) -> str:
    return key.rpartition("/")[2].strip().lower().removesuffix("s")


def _layout_of(shape: tuple[int, ...], actions: Any) -> str:
    """Tells the axes by their sizes. The actions settle what has four."""
    match shape:
        case (_, height, width) if min(height, width) > 4:
            return "THW"
        case (_, _, second, _, last):
            return "NTCHW" if last > MAX_CHANNELS or second <= 4 < last else "NTHWC"
        case (first, second, _, last):
            of_actions: tuple[int, ...] = getattr(actions, "shape", ())
            if last <= 4:
                return "THWC"
            if of_actions == (first, second - 1) and actions.dtype.kind in "iu":
                return "NTHW"
            if second in (1, 3):
                return "TCHW"
            fits = not of_actions or of_actions[:2] in ((first, second - 1), (first, second))
            if (
                not fits
                and min(second, last) <= MAX_CHANNELS
                and of_actions[0] in (first - 1, first)
            ):
                return "TCHW" if second <= MAX_CHANNELS else "THWC"
            if second > 4:
                return "NTHW"
            raise ContrastlabError(f"frames of shape {shape} may be NTHW or TCHW: give `layout`")
    raise ContrastlabError(
        f"frames are images, with axes for time, height and width, and these have shape {shape}: "
        "name another array with keys: {frames: NAME}"
    )


def _chained(current: NDArray[Any], following: NDArray[Any], key: str) -> NDArray[Any]:
    """Returns the steps + 1 values that the arrays of current and of next values hold."""
    if current.shape != following.shape or not np.array_equal(current[1:], following[:-1], True):
        raise ContrastlabError(
            f"next_{key} is not {key} one action later: store episodes in order, and mark their "
            "ends in an array done"
        )
    return np.concatenate([current, following[-1:]])
