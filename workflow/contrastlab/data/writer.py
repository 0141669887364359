"""Writes the HDF5 format of docs/formats.md. A file is put together in memory, compressed."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import CONTINUOUS_EPISODES, EPISODES
from contrastlab.storage.checkpoints import CheckpointPart, resumable
from contrastlab.storage.files import atomic_write, write_bytes

CHUNK_BYTES = 512 * 1024

DESCRIPTIONS = {
    "frames": "(frame, channel, row, column); episodes lie end to end",
    "actions": "the action taken after each frame, or -1",
    "states": "the true state at each frame",
    "rewards": "the reward for the action after each frame, or 0",
    "lengths": "frames in each episode",
}


class EpisodeWriter:
    """The first part describes them all."""

    def __init__(
        self, stage: CheckpointPart | None = None, target: IO[bytes] | None = None
    ) -> None:
        saved = stage and stage.saved
        self._stage, self._memory = stage, io.BytesIO(saved or b"")
        self._file = h5py.File(target or self._memory, "r+" if saved else "w")

    def so_far(self, name: str = "lengths") -> list[int]:
        """Returns a per-episode array of the episodes written so far."""
        return list(self._file[name][:]) if name in self._file else []

    def extend(self, parts: Iterable[Episodes]) -> None:
        for part in parts:
            if not self._file.attrs:
                self._file.attrs.update(
                    (CONTINUOUS_EPISODES if part.continuous else EPISODES).header,
                    action_count=part.action_count,
                    stack=part.stack,
                    newest_first=part.newest_first,
                    about=json.dumps(part.about),
                )
            arrays = {name: getattr(part, name) for name in DESCRIPTIONS}
            arrays |= {f"details/{name}": array for name, array in part.details.items()}
            if "frames" in self._file and "rewards" not in self._file:  # they would start late
                del arrays["rewards"]
            for name, array in arrays.items():
                if array is not None:
                    _append(self._file, name, array)
            if self._stage:
                self._stage.save_if_due()

    def content(self) -> bytes:
        self._file.close()
        content = self._memory.getvalue()
        self._file = h5py.File(self._memory, "r+")
        return content

    def close(self) -> None:
        self._file.close()


def write_episodes(path: Path, parts: Iterable[Episodes]) -> None:
    """Writes the parts as one file, with one part in memory at a time."""
    with closing(EpisodeWriter()) as writer:
        writer.extend(parts)
        write_bytes(path, writer.content())


def stream_episodes(path: Path, parts: Iterable[Episodes]) -> None:
    """Writes straight to disk, for data that need not fit in memory even when compressed."""
    with (
        atomic_write(path) as scratch,
        scratch.open("w+b") as file,
        closing(EpisodeWriter(target=file)) as writer,
    ):
        writer.extend(parts)


@contextmanager
def collecting(path: Path) -> Iterator[EpisodeWriter]:
    """Gives a writer that already holds what an interrupted job had collected."""

    def content() -> bytes:
        return writer.content()

    with ExitStack() as open_files:
        with resumable(content) as stage:
            yield (writer := open_files.enter_context(closing(EpisodeWriter(stage))))
        write_bytes(path, content())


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
        created.attrs["crc32"] = 0
    stored = file[name]
    size, *corner = stored.chunks
    # HDF5's own zlib would take half as long as the emulator. This is the same format, whose
    # checksum also shows damage. Whole chunks are written, starting with the one left unfinished.
    start = len(stored) // size * size
    unfinished, rows = stored[start:], np.ascontiguousarray(array, stored.dtype)
    if "crc32" in stored.attrs:  # which an older checkpoint lacks
        stored.attrs.modify("crc32", isal_zlib.crc32(rows.data, int(stored.attrs["crc32"])))
    stored.resize(len(stored) + len(rows), axis=0)
    lacking = size - len(unfinished)
    chunks = [np.concatenate([unfinished, rows[:lacking]])]
    chunks += [rows[first : first + size] for first in range(lacking, len(rows), size)]
    for number, chunk in enumerate(chunks):
        whole = chunk.data if len(chunk) == size else chunk.tobytes().ljust(size * rows[0].nbytes)
        place = (start + number * size, *[0] * len(corner))
        stored.id.write_direct_chunk(place, isal_zlib.compress(whole))
