"""Reads episodes in our format, in the C-SWM authors' layout, or from a .npz."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.data.reader import check_size, open_hdf5, read_parts
from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import require_file


def read_any_parts(path: Path, size: int) -> Iterator[Episodes]:
    """Yields `size` episodes at a time, from a file of any supported format."""
    require_file(path)
    if _is_npz(path):
        yield from read_npz_parts(path, size)
        return
    with open_hdf5(path) as file:
        yield from (
            read_parts(path, size) if "format" in file.attrs else read_authors_parts(file, size)
        )


def count_episodes(path: Path) -> int:
    require_file(path)
    if _is_npz(path):
        return sum(map(len, read_npz_parts(path, 100)))
    with open_hdf5(path) as file:
        return len(file["lengths"] if "format" in file.attrs else groups_of(file))


def _is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def read_authors_parts(file: h5py.File, size: int) -> Iterator[Episodes]:
    groups = groups_of(file)
    with_states = any("state_ids" in group for group in groups)
    for first in range(0, len(groups), size):
        yield _read_groups(groups[first : first + size], with_states)


def groups_of(file: h5py.File) -> list[h5py.Group]:
    names = list(file)
    if not names or not all(n.isdecimal() and isinstance(file[n], h5py.Group) for n in names):
        raise ContrastlabError(
            "this is neither contrastlab's episode format nor the C-SWM authors' layout "
            "(groups named 0, 1, ...)"
        )
    return [file[name] for name in sorted(names, key=int)]


def _read_groups(groups: list[h5py.Group], with_states: bool) -> Episodes:
    # The layout does not say how frames were stacked, so each observation becomes one frame.
    frames = [_authors_pixels(group) for group in groups]
    actions = np.concatenate([np.append(_array(group, "action"), NO_ACTION) for group in groups])
    if (actions != actions.round()).any():
        raise ContrastlabError("the actions are not whole numbers")
    states = None
    if with_states:
        states = np.concatenate([_chain(g, "state_ids", "next_state_ids") for g in groups])
        states = states.reshape(len(states), -1)
    return Episodes(
        frames=np.concatenate(frames),
        actions=actions.astype(np.int64),
        states=states,
        lengths=np.array([len(episode) for episode in frames]),
        action_count=int(actions.max()) + 1,
    )


def _authors_pixels(group: h5py.Group) -> NDArray[np.uint8]:
    values = _chain(group, "obs", "next_obs")
    if not ((values >= 0) & (values <= 1)).all():
        raise ContrastlabError(f"episode {group.name[1:]} has pixels outside [0, 1]")
    return np.asarray(np.rint(values * 255.0), np.uint8)


def _chain(group: h5py.Group, current: str, following: str) -> NDArray[Any]:
    """Returns the steps + 1 values held by the arrays of current and of next values."""
    before, after = _array(group, current), _array(group, following)
    steps = len(_array(group, "action"))
    if not len(before) == len(after) == steps or not np.array_equal(before[1:], after[:-1], True):
        raise ContrastlabError(
            f"in episode {group.name[1:]}, {following} is not {current} one action later"
        )
    return np.concatenate([before, after[-1:]])


def _array(group: h5py.Group, name: str) -> NDArray[Any]:
    if name not in group:
        raise ContrastlabError(f"episode {group.name[1:]} has no {name}")
    return np.asarray(group[name])


NAMES = ("frames", "actions", "states")


def read_npz_parts(path: Path, size: int) -> Iterator[Episodes]:
    try:
        frames, actions, states = _checked(_arrays(path))
    except ContrastlabError as error:
        raise ContrastlabError(f"{path}: {error}") from error
    for part in (slice(first, first + size) for first in range(0, len(frames), size)):
        yield Episodes(
            frames=np.ascontiguousarray(np.concatenate(frames[part]).transpose(0, 3, 1, 2)),
            actions=np.pad(actions[part], ((0, 0), (0, 1)), constant_values=NO_ACTION).flatten(),
            states=None if states is None else np.concatenate(states[part]),
            lengths=np.full(len(frames[part]), frames.shape[1]),
            action_count=int(actions.max()) + 1,
        )


def _arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()) / 1e9)
        with np.load(path) as file:
            return {name: np.asarray(file[name]) for name in NAMES if name in file}
    except ContrastlabError:
        raise
    except Exception as error:  # a damaged file fails in whichever way its bytes lead to
        raise ContrastlabError(
            f"it is damaged, or holds more than plain arrays: {error}"
        ) from error


def _checked(
    arrays: dict[str, NDArray[Any]],
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[Any] | None]:
    if missing := [name for name in NAMES[:2] if name not in arrays]:
        raise ContrastlabError(f"it has no array called {missing[0]}")
    frames, actions, states = arrays["frames"], arrays["actions"], arrays.get("states")
    frames = frames[..., None] if frames.ndim == 4 else frames
    if frames.dtype != np.uint8 or frames.ndim != 5 or not frames.size or frames.shape[4] > 12:
        raise ContrastlabError(
            "frames must be uint8, as (episodes, time, height, width, channels), with at most 12 "
            f"channels; they are {frames.dtype} {arrays['frames'].shape}"
        )
    wanted = (len(frames), frames.shape[1] - 1)
    if actions.shape != wanted or actions.dtype.kind not in "iu" or not actions.size:
        raise ContrastlabError(
            f"actions must be integers of shape {wanted}, one between each two frames; "
            f"they are {actions.dtype} {actions.shape}"
        )
    if not 0 <= actions.min() <= actions.max() < 2**16:
        raise ContrastlabError("actions must be numbered from 0, and below 65,536")
    if states is not None:
        numbers = states.dtype.kind in "biuf" and states.size and np.isfinite(states).all()
        if states.shape[:2] != frames.shape[:2] or not numbers:
            raise ContrastlabError("states must be finite numbers, as (episodes, time, size)")
        states = states.reshape(*frames.shape[:2], -1)
    return frames, actions.astype(np.int64), states
