"""Reads episodes in our format, in the C-SWM authors' layout, or from a .npz."""

from collections.abc import Iterator
from pathlib import Path

from contrastlab.episodes.authors import groups_of, read_authors_parts
from contrastlab.episodes.episodes import Episodes
from contrastlab.episodes.npz import read_npz_parts
from contrastlab.episodes.store import open_hdf5, read_parts
from contrastlab.files import require_file


def read_any_parts(path: Path, size: int) -> Iterator[Episodes]:
    """`size` episodes at a time."""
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
