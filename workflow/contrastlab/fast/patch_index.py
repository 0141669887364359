"""Numbers the distinct patches of a data set's frames, once for all the runs that train on it."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from contrastlab.config.sections import ExtractorName
from contrastlab.data.reader import open_hdf5, read_frames, read_sample, read_without_frames
from contrastlab.networks.architecture import GEOMETRIES, Geometry
from contrastlab.progress import log
from contrastlab.storage.files import Format, write_bytes

PATCHES = Format("contrastlab.patches", 1)
ENCODE_BATCH_SIZE = 256
SAMPLE = 256  # frames, to tell whether a data set's patches repeat
MAX_DISTINCT_SHARE = 0.8


class PatchIndex(NamedTuple):
    patches: NDArray[np.uint8]
    """(distinct patches, side, side, channels) All that one cell of a map can see, sorted."""
    ids: NDArray[np.int32]
    """(frames, rows, columns) The patch under each cell."""


def index_patches(parts: Iterable[NDArray[np.uint8]], geometry: Geometry) -> PatchIndex:
    """Numbers the distinct patches of frames that come in parts, comparing them byte for byte."""
    side = geometry.kernel + (geometry.cell - 1) * geometry.stride
    apart, pad = geometry.cell * geometry.stride, (geometry.padding, geometry.padding)
    numbers: dict[bytes, int] = {}
    ids = []
    for frames in parts:
        shape = (side, side, frames.shape[1])
        as_bytes = np.dtype((np.void, side * side * frames.shape[1]))
        for first in range(0, len(frames), ENCODE_BATCH_SIZE):
            chunk = frames[first : first + ENCODE_BATCH_SIZE].transpose(0, 2, 3, 1)
            padded = np.pad(chunk, ((0, 0), pad, pad, (0, 0)))
            windows = sliding_window_view(padded, (1, *shape))[:, ::apart, ::apart]
            keys = np.frombuffer(windows.tobytes(), as_bytes).tolist()
            found = [numbers.setdefault(key, len(numbers)) for key in keys]
            ids.append(np.array(found, np.int32).reshape(windows.shape[:3]))

    patches = np.fromiter(numbers, as_bytes, len(numbers)).view(np.uint8).reshape(-1, *shape)
    numbers.clear()
    order = _by_likeness(patches)
    return PatchIndex(patches[order], np.argsort(order).astype(np.int32)[np.concatenate(ids)])


def _by_likeness(patches: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Sorts from the centre outwards, as the most windows cover the central pixels."""
    offsets = np.arange(patches.shape[1]) - patches.shape[1] // 2
    outwards = np.argsort(np.hypot(offsets[:, None], offsets), axis=None, kind="stable")
    keys = patches.reshape(len(patches), len(outwards), -1).take(outwards, axis=1)
    return np.argsort(keys.reshape(-1).view((np.void, keys[0].size)))


def patches_repeat(frames: NDArray[np.uint8]) -> bool:
    """Returns whether enough patches repeat to be worth an index. In natural images they do not."""
    index = index_patches([frames[:: -(-len(frames) // SAMPLE)]], GEOMETRIES["medium"])
    return len(index.patches) <= MAX_DISTINCT_SHARE * index.ids.size


def write_index(path: Path, index: PatchIndex | None) -> None:
    """Writes an index, or with None a note that the patches do not repeat."""
    with h5py.File(content := io.BytesIO(), "w") as file:
        file.attrs.update(PATCHES.header)
        for name, array in index._asdict().items() if index else ():
            chunks = (min(len(array), 1024), *array.shape[1:])
            file.create_dataset(
                name, data=array, chunks=chunks, compression="gzip", compression_opts=1
            )
    write_bytes(path, content.getvalue())


def read_index(path: Path) -> PatchIndex | None:
    with open_hdf5(path) as file:
        PATCHES.check(file.attrs, path)
        return PatchIndex(file["patches"][:], file["ids"][:]) if len(file) else None


def write_patch_index(extractor: ExtractorName, episodes: Path, out: Path) -> None:
    """Job: numbers the distinct patches of a split, holding few of its frames at a time."""
    index = None
    if patches_repeat(read_sample(episodes, SAMPLE)):
        parts = read_frames(episodes, read_without_frames(episodes).spans())
        index = index_patches(parts, GEOMETRIES[extractor])
        log.info("%d of %d patches are distinct", len(index.patches), index.ids.size)
    else:
        log.info("the frames hardly repeat, so they are not indexed")
    write_index(out, index)
