"""Reads episodes in the HDF5 format of docs/formats.md."""

import json
import math
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from contrastlab.config.sections import MAX_DATA_GB
from contrastlab.data.episodes import Episodes
from contrastlab.errors import ContrastlabError, errors_of
from contrastlab.storage.files import Format, require_file
from contrastlab.storage.locks import can_flock

EPISODES = Format("contrastlab.episodes", 1)
CONTINUOUS_EPISODES = Format("contrastlab.episodes", 2)
"""Version 2 adds actions that are vectors."""
ARRAYS = ("frames", "actions", "states", "lengths")


def read_only(path: Path) -> h5py.File:
    """Locks as h5py does if it can, or it could not share a file that the user has open."""
    with path.open("rb") as file:
        locking = None if can_flock(file) else False
    return h5py.File(path, "r", locking=locking)


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Opens a file for reading. Any error about its content names the file."""
    require_file(path)
    try:
        with errors_of(path), read_only(path) as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise ContrastlabError(f"{path} is damaged, or is not HDF5 episodes: {error}") from error


def _check(file: h5py.File, path: Path) -> None:
    """Checks the format and the uncompressed size, since a tiny file can fill any memory."""
    CONTINUOUS_EPISODES.check(file.attrs, path)
    arrays: list[h5py.Dataset] = []
    file.visititems(lambda _, item: arrays.append(item) if isinstance(item, h5py.Dataset) else None)
    check_size(sum(math.prod(a.shape or ()) * a.dtype.itemsize for a in arrays) / 1e9)


def check_size(size: float, advice: str = "use fewer episodes") -> None:
    """Refuses data of more than MAX_DATA_GB. `size` is in GB."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    if size > min(MAX_DATA_GB, memory):
        raise ContrastlabError(
            f"it would fill {size:,.0f} GB; the limit is {MAX_DATA_GB}, and this machine has "
            f"{memory:.0f}: {advice}"
        )


def read_episodes(path: Path) -> Episodes:
    [episodes] = read_parts(path, sys.maxsize)
    return episodes


def read_without_frames(path: Path) -> Episodes:
    """Returns the episodes with blank frames that take no memory. Real ones may fill gigabytes."""
    [episodes] = read_parts(path, sys.maxsize, pixels=False)
    return episodes


def read_frames(path: Path, spans: Iterable[range]) -> Iterator[NDArray[np.uint8]]:
    """Yields the frames of each span."""
    with open_hdf5(path) as file:
        _check(file, path)
        for span in spans:
            yield file["frames"][span.start : span.stop]


def read_sample(path: Path, count: int) -> NDArray[np.uint8]:
    """Returns at most `count` evenly spaced frames."""
    with open_hdf5(path) as file:
        _check(file, path)
        frames: NDArray[np.uint8] = file["frames"][:: -(-len(file["frames"]) // count)]
        return frames


def read_parts(path: Path, size: int, pixels: bool = True) -> Iterator[Episodes]:
    """Yields the file's episodes in order, `size` at a time."""
    with open_hdf5(path) as file:
        _check(file, path)
        lengths = file["lengths"][:]
        bounds = [0, *np.cumsum(lengths).tolist()]
        if len(lengths) == 0 or bounds[-1] != len(file["frames"]):
            raise ContrastlabError("its frames and its episodes' lengths do not agree")
        for first in range(0, len(lengths), size):
            part = slice(first, min(first + size, len(lengths)))
            frames = slice(bounds[part.start], bounds[part.stop])
            shape = (frames.stop - frames.start, *file["frames"].shape[1:])
            yield Episodes(
                frames=file["frames"][frames] if pixels else np.broadcast_to(np.uint8(0), shape),
                actions=file["actions"][frames],
                states=file["states"][frames] if "states" in file else None,
                lengths=lengths[part],
                action_count=int(file.attrs["action_count"]),
                stack=int(file.attrs["stack"]),
                newest_first=bool(file.attrs["newest_first"]),
                details={name: array[part] for name, array in file.get("details", {}).items()},
                about=json.loads(file.attrs["about"]),
                rewards=file["rewards"][frames] if "rewards" in file else None,
            )


def read_checksum(path: Path) -> str:
    """Returns a checksum of the arrays, which does not depend on how they were compressed."""
    with open_hdf5(path) as file:
        arrays = [file[name] for name in ARRAYS if name in file]
        sums = [int(one.attrs["crc32"]) if "crc32" in one.attrs else _crc32(one) for one in arrays]
    return "".join(f"{one:08x}" for one in sums)


def _crc32(array: h5py.Dataset) -> int:
    """For a file from before the writer stored them."""
    crc = 0
    for first in range(0, len(array), 1000):
        crc = zlib.crc32(array[first : first + 1000], crc)
    return crc


def read_starts(path: Path) -> set[bytes]:
    """Returns the true state at each episode's first observation, without loading frames."""
    states = read_without_frames(path).first_states()
    return set() if states is None else {state.tobytes() for state in states}
