"""Episodes on disk: the HDF5 format of docs/formats.md."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from contrastlab.episodes.episodes import Episodes
from contrastlab.errors import ContrastlabError
from contrastlab.files import Format, atomic, require_file

EPISODES = Format("contrastlab.episodes", 1)
CHUNK_BYTES = 512 * 1024

DESCRIPTIONS = {
    "frames": "(frame, channel, row, column); episodes lie end to end",
    "actions": "the action taken after each frame, or -1",
    "states": "the true state at each frame",
    "lengths": "frames in each episode",
}


def write_episodes(path: Path, parts: Iterable[Episodes]) -> None:
    """Write the parts as one file, holding one at a time. The first part describes them all."""
    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        for part in parts:
            if not file.attrs:
                file.attrs.update(
                    EPISODES.header,
                    action_count=part.action_count,
                    stack=part.stack,
                    newest_first=part.newest_first,
                    about=json.dumps(part.about),
                )
            arrays = {name: getattr(part, name) for name in DESCRIPTIONS}
            arrays |= {f"details/{name}": array for name, array in part.details.items()}
            for name, array in arrays.items():
                if array is not None:
                    _append(file, name, array)


def _append(file: h5py.File, name: str, array: NDArray[Any]) -> None:
    if name not in file:
        row = array.shape[1:]
        created = file.create_dataset(
            name,
            (0, *row),
            array.dtype,
            maxshape=(None, *row),
            chunks=(min(max(CHUNK_BYTES // array[0].nbytes, 1), 4096), *row),
            compression="gzip",
        )
        created.attrs["description"] = DESCRIPTIONS.get(name, "one value per episode")
    stored = file[name]
    size, *corner = stored.chunks
    # HDF5's own zlib would take half as long as the emulator. This is the same format, whose
    # checksum also shows damage. Whole chunks are written, starting with the one left unfinished.
    start = len(stored) // size * size
    unfinished, rows = stored[start:], np.ascontiguousarray(array, stored.dtype)
    stored.resize(len(stored) + len(rows), axis=0)
    lacking = size - len(unfinished)
    chunks = [np.concatenate([unfinished, rows[:lacking]])]
    chunks += [rows[first : first + size] for first in range(lacking, len(rows), size)]
    for number, chunk in enumerate(chunks):
        whole = chunk.data if len(chunk) == size else chunk.tobytes().ljust(size * rows[0].nbytes)
        place = (start + number * size, *[0] * len(corner))
        stored.id.write_direct_chunk(place, isal_zlib.compress(whole))


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Open for reading. Whatever is wrong with the content is reported under the file's name."""
    require_file(path)
    try:
        with h5py.File(path, "r") as file:
            yield file
    except ContrastlabError as error:
        if str(error).startswith(str(path)):
            raise
        raise ContrastlabError(f"{path}: {error}") from error
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise ContrastlabError(f"{path} is damaged, or is not HDF5 episodes: {error}") from error


def read_episodes(path: Path) -> Episodes:
    [episodes] = read_parts(path, sys.maxsize)
    return episodes


def read_outline(path: Path) -> Episodes:
    """Everything but the pixels, which may fill gigabytes: frames are blank, and take no memory."""
    [episodes] = read_parts(path, sys.maxsize, pixels=False)
    return episodes


def read_frames(path: Path, spans: Iterable[range]) -> Iterator[NDArray[np.uint8]]:
    """The frames of each span, one span at a time."""
    with open_hdf5(path) as file:
        EPISODES.check(file.attrs, path)
        for span in spans:
            yield file["frames"][span.start : span.stop]


def read_sample(path: Path, count: int) -> NDArray[np.uint8]:
    """At most `count` frames, evenly spread."""
    with open_hdf5(path) as file:
        EPISODES.check(file.attrs, path)
        frames: NDArray[np.uint8] = file["frames"][:: -(-len(file["frames"]) // count)]
        return frames


def read_parts(path: Path, size: int, pixels: bool = True) -> Iterator[Episodes]:
    """The file's episodes in order, `size` of them at a time."""
    with open_hdf5(path) as file:
        EPISODES.check(file.attrs, path)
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
            )


def read_starts(path: Path) -> set[bytes]:
    """The true state at each episode's first observation, without loading any frame."""
    states = read_outline(path).first_states()
    return set() if states is None else {state.tobytes() for state in states}
