"""Finds the named arrays in .npz, .npy and HDF5 files, without loading them."""

import math
import re
import tempfile
import weakref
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

from contrastlab.config.own_splits import split_in
from contrastlab.config.sections import MAX_DATA_GB
from contrastlab.data.episodes import PART_BYTES
from contrastlab.data.reader import read_only
from contrastlab.data.sources.array_roles import is_of_steps
from contrastlab.data.sources.source import import_extra
from contrastlab.errors import ContrastlabError

Record = tuple[str, Mapping[str, Any]]
"""The name of a file or group, and its arrays. Each has `shape` and `dtype`, and can be sliced."""
Records = Callable[[], Iterator[Record]]


class StoredArray:
    """Reads parts of an .npy stream. np.load would put a whole data set in memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        self.shape, by_column, self.dtype = read_header(stream)
        self._stream, self._start = stream, stream.tell()
        _check_size(self)
        self._whole = None
        if not self.dtype.hasobject and by_column:
            stream.seek(0)
            self._whole = npy.read_array(stream)
        self._first, self._kept = 0, np.empty(0)

    def __getitem__(self, index: Any) -> Any:
        """Takes a range of the first axis, or of the second in one row, or () for all."""
        if self._whole is not None:
            return self._whole[index]
        if index == ():
            return self._values(0, math.prod(self.shape)).reshape(self.shape)
        *row, span = index if isinstance(index, tuple) else (index,)
        steps, *shape = self.shape[len(row) :]
        first, end, _ = span.indices(steps)
        size, count = math.prod(shape), max(end - first, 0)
        start = (sum(row) * steps + first) * size
        return self._values(start, count * size).reshape(count, *shape)

    def _values(self, first: int, count: int) -> NDArray[Any]:
        """Keeps the last that were read, as seeking back in a zip file starts it again."""
        if not self._first <= first < first + count <= self._first + len(self._kept):
            try:
                self._stream.seek(self._start + first * self.dtype.itemsize)
                content = self._stream.read(count * self.dtype.itemsize)
                self._first, self._kept = first, np.frombuffer(content, self.dtype, count)
            except MemoryError:
                raise
            except Exception as error:  # a damaged file fails in whichever way its bytes lead to
                raise ContrastlabError(f"it is damaged or cut short ({error})") from error
        return self._kept[first - self._first :][:count]


def with_rows_first(array: Any) -> StoredArray:
    """Swaps (time, environments) in a temporary file, so that each is read once, and in parts."""
    time, rows, *rest = array.shape
    file, step = tempfile.TemporaryFile(), math.prod(rest) * array.dtype.itemsize  # noqa: SIM115
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": (rows, time, *rest)}
    npy.write_array_header_1_0(file, header)
    start, at_once = file.tell(), max(PART_BYTES // (rows * step), 1)
    for first in range(0, time, at_once):
        for row, values in enumerate(array[first : first + at_once].swapaxes(0, 1)):
            file.seek(start + (row * time + first) * step)
            file.write(values.tobytes())
    file.seek(0)
    weakref.finalize(swapped := StoredArray(file), file.close)
    return swapped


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
    if path.is_file() and path.suffix.lower() not in ("", ".npz", ".npy", ".h5", ".hdf5"):
        raise ContrastlabError(
            f"{path.suffix} files are not read: save its arrays with np.savez, or name its folder"
        )
    if path.suffix.lower() == ".npz" or (
        path.is_file() and zipfile.is_zipfile(path) and path.suffix != ".npy"
    ):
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
    with read_only(path) as file:
        # Without a limit, HDF5 keeps tens of kB for each group that it has opened.
        cache = file.id.get_mdc_config()
        cache.max_size = cache.initial_size
        file.id.set_mdc_config(cache)
        # robomimic lists each split's episodes.
        masks = {name: file.get(f"mask/{name}") for name in ("train", "valid", "test")}
        split = (
            {
                key: f"{name}/"
                for name, mask in masks.items()
                if isinstance(mask, h5py.Dataset) and h5py.check_string_dtype(mask.dtype)
                for key in mask.asstr()[:]
            }
            if "mask" in file
            else {}
        )
        for place in (places := _episode_groups(file)):
            parent, _, key = place.removeprefix("/data").rpartition("/")
            within = split.get(key) or f"{parent}/".lstrip("/")
            yield within + f"{name} episode {key}".strip(), _datasets(file[place])
        if not places:
            attributes = {f"attrs/{key}": np.asarray(value) for key, value in file.attrs.items()}
            yield (
                name,
                _datasets(file) | {k: v for k, v in attributes.items() if v.dtype.kind in "iu"},
            )


def _episode_groups(group: h5py.Group, depth: int = 3) -> list[str]:
    """Returns the numbered groups at any depth, and those like them, or else one for each split."""
    inner = [key for key in group if group.get(key, getclass=True) is h5py.Group]
    # Beside the steps' own arrays, numbered groups are cameras.
    if not depth or any(is_of_steps(key) for key in set(group) - set(inner)):
        return []
    named = [key for key in inner if re.search(r"\d", key)]
    if not named:
        found = [place for key in inner for place in _episode_groups(group[key], depth - 1)]
        splits = [key for key in inner if split_in(key, alone=True) is not None]
        return found or [group[key].name for key in splits if len(splits) > 1]
    first = set(group[named[0]])
    named += [key for key in set(inner) - set(named) if set(group[key]) == first]
    return [f"{group.name.rstrip('/')}/{key}" for key in in_natural_order(named)]


def _datasets(group: h5py.Group) -> dict[str, Any]:
    found: dict[str, h5py.Dataset] = {}

    def note(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            _check_size(found.setdefault(name, item))
            _load_filters(name, item)

    group.visititems(note)
    return found


def _check_size(array: Any) -> None:
    """Counts a byte for each value. A tiny compressed file can hold any number of them."""
    if (size := math.prod(array.shape) / 1e9) > MAX_DATA_GB:
        raise ContrastlabError(
            f"it would fill {size:,.0f} GB; the limit is {MAX_DATA_GB}: use fewer episodes"
        )


def _load_filters(name: str, array: h5py.Dataset) -> None:
    """Without its filter, HDF5 reports compressed data as it does damage."""
    stored = array.id.get_create_plist()
    for number in (stored.get_filter(n)[0] for n in range(stored.get_nfilters())):
        if not h5py.h5z.filter_avail(number):
            import_extra("hdf5plugin", "blosc")
        if not h5py.h5z.filter_avail(number):
            raise ContrastlabError(
                f"{name} is compressed by HDF5's filter {number}, which is not installed"
            )
