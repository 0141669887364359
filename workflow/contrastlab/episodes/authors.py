"""Reads the C-SWM authors' HDF5 layout: one group per episode, of float transitions."""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contrastlab.episodes.episodes import NO_ACTION, Episodes
from contrastlab.errors import ContrastlabError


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
    frames = [_pixels(group) for group in groups]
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


def _pixels(group: h5py.Group) -> NDArray[np.uint8]:
    values = _chain(group, "obs", "next_obs")
    if not ((values >= 0) & (values <= 1)).all():
        raise ContrastlabError(f"episode {group.name[1:]} has pixels outside [0, 1]")
    return np.asarray(np.rint(values * 255.0), np.uint8)


def _chain(group: h5py.Group, current: str, following: str) -> NDArray[Any]:
    """The steps + 1 values that two overlapping arrays of transitions hold."""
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
