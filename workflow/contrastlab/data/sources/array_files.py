"""Finds the named arrays in .npz, .npy and HDF5 files, without loading them."""

import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from contrastlab.config.sections import MAX_DATA_GB
from contrastlab.data.reader import read_only
from contrastlab.errors import ContrastlabError

Record = tuple[str, Mapping[str, Any]]
"""The name of a file or group, and its arrays. Each has `shape` and `dtype`, and can be sliced."""
Records = Callable[[], Iterator[Record]]


class StoredArray:
    """Reads rows of an .npy stream. np.load would put a whole data set in memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        self.shape, by_column, self.dtype = read_header(stream)
        self._stream, self._start = stream, stream.tell()
        self._first, self._kept = 0, np.empty(0)  # as seeking back in a zip file starts it again
        _check_size(self)
        if by_column and not self.dtype.hasobject:
            stream.seek(0)
            self._kept = npy.read_array(stream)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        first, end, _ = rows.indices(self.shape[0])
        if not self._first <= first < end <= self._first + len(self._kept):
            self._first, self._kept = first, self._read(first, end)
        return self._kept[first - self._first : end - self._first]

    def _read(self, first: int, end: int) -> NDArray[Any]:
        size = math.prod(self.shape[1:]) * self.dtype.itemsize
        try:
            self._stream.seek(self._start + first * size)
            values = np.frombuffer(self._stream.read((end - first) * size), self.dtype)
            return values.reshape(end - first, *self.shape[1:])
        except MemoryError:
            raise
        except Exception as error:  # a damaged file fails in whichever way its bytes lead to
            raise ContrastlabError(f"it is damaged or cut short ({error})") from error


def records(folder: Path, files: Sequence[Path]) -> Records:
    """A file is a record. So is a folder of .npy files with names like obs.npy and actions.npy."""
    parts: dict[Path, list[Path]] = {}
    for file in in_natural_order(files):
        is_part = len(files) > 1 and file.suffix == ".npy" and not re.search(r"\d", file.stem)
        parts.setdefault(file.parent if is_part else file, []).append(file)

    def each() -> Iterator[Record]:
        for path, members in parts.items():
            name = path.relative_to(folder).as_posix() if len(parts) > 1 else ""
            try:
                if h5py.is_hdf5(members[0]):
                    yield from _hdf5_records(path, name)
                else:
                    with ExitStack() as opened:
                        streams = _npy_streams(path, members, opened)
                        yield name, {key: StoredArray(stream) for key, stream in streams.items()}
            except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
                raise ContrastlabError(
                    f"{name or 'it'} is damaged, or is not a .npz, .npy or HDF5 file ({error})"
                ) from error

    return each


def in_natural_order(names: Sequence[Any]) -> list[Any]:
    """Puts episode 2 before episode 10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), str(name)))


def _npy_streams(path: Path, members: list[Path], opened: ExitStack) -> dict[str, IO[bytes]]:
    if path.suffix.lower() in (".pt", ".pth", ".pkl", ".pickle"):
        raise ContrastlabError("it is a pickle, and those are never run: save it with np.savez")
    if path.suffix.lower() == ".npz":
        archive = opened.enter_context(zipfile.ZipFile(path))
        names = (name for name in archive.namelist() if name.endswith(".npy"))
        return {
            name.removesuffix(".npy"): opened.enter_context(archive.open(name)) for name in names
        }
    return {
        "frames" if one == path else one.stem: opened.enter_context(one.open("rb"))
        for one in members
    }


def _hdf5_records(path: Path, name: str) -> Iterator[Record]:
    """Groups whose names end in a number are episodes. Otherwise the file is one record."""
    with read_only(path) as file:
        # Without a limit, HDF5 keeps tens of kB for each group that it has opened.
        cache = file.id.get_mdc_config()
        cache.max_size = cache.initial_size
        file.id.set_mdc_config(cache)
        top = file.get("data") if isinstance(file.get("data"), h5py.Group) else file
        groups = [
            key for key in top if key[-1].isdecimal() and top.get(key, getclass=True) is h5py.Group
        ]
        # robomimic lists each split's episodes.
        masks = [mask for mask in ("train", "valid", "test") if f"mask/{mask}" in file]
        split = {key: f"{mask}/" for mask in masks for key in file["mask"][mask].asstr()[:]}
        for key in in_natural_order(groups):
            yield split.get(key, "") + f"{name} episode {key}".strip(), _datasets(top[key])
        if not groups:
            yield name, _datasets(file)


def _datasets(group: h5py.Group) -> dict[str, h5py.Dataset]:
    found: dict[str, h5py.Dataset] = {}

    def note(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            _check_size(found.setdefault(name, item))

    group.visititems(note)
    return found


def _check_size(array: Any) -> None:
    """Counts a byte for each value. A tiny compressed file can hold any number of them."""
    if (size := math.prod(array.shape) / 1e9) > MAX_DATA_GB:
        raise ContrastlabError(
            f"it would fill {size:,.0f} GB; the limit is {MAX_DATA_GB}: use fewer episodes"
        )
