"""Opens a user's file or folder, of any kind that docs/your_data.md lists."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from contrastlab.config.datasets import ARRAY_SUFFIXES, IMAGE_SUFFIXES, VIDEO_SUFFIXES, Reading
from contrastlab.config.own_splits import checked_splits
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import open_hdf5, read_parts, read_without_frames
from contrastlab.data.sources import array_files, images, minari_datasets, video
from contrastlab.data.sources.arrays import open_arrays
from contrastlab.data.sources.source import Source, some
from contrastlab.errors import ContrastlabError
from contrastlab.storage.contents import files_in


def open_source(path: Path, reading: Reading = Reading()) -> Source:  # noqa: B008
    """Checks the whole source, and holds none of its frames. Errors start with `path`."""
    with _errors_of(path):
        source = _opened(path, reading)

    def episodes() -> Iterator[Episodes]:
        with _errors_of(path):
            for number, one in enumerate(source.episodes()):
                split = {"split": np.array([source.splits[number]])} if source.splits else {}
                yield replace(one, details=one.details | split) if split else one

    return replace(source, episodes=episodes)


def _opened(path: Path, reading: Reading) -> Source:
    if not path.exists():
        raise ContrastlabError(f"{path} does not exist")
    if folder := minari_datasets.data_folder(path):
        return open_arrays("a Minari data set", minari_datasets.records(folder), reading)
    if path.is_dir():
        return _opened_folder(path, reading)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return video.open_videos(path.parent, [path])
    if h5py.is_hdf5(path):
        with open_hdf5(path) as file:
            if "format" in file.attrs:
                return _our_episodes(path, reading)
    return open_arrays("a file of arrays", array_files.records(path.parent, [path]), reading)


def _opened_folder(folder: Path, reading: Reading) -> Source:
    files = files_in(folder)
    kinds = {"arrays": ARRAY_SUFFIXES, "videos": VIDEO_SUFFIXES, "images": IMAGE_SUFFIXES}
    found = {kind: [f for f in files if f.suffix.lower() in ends] for kind, ends in kinds.items()}
    kind = max(found, key=lambda kind: len(found[kind]))
    if not (used := found[kind]):
        endings = ", ".join(end for ends in kinds.values() for end in ends)
        raise ContrastlabError(f"it holds no image, video or array: no file ends in {endings}")
    others = sorted(set(files) - set(used))
    if kind == "images":
        source, others = images.open_images(folder, used, others)
    elif kind == "videos":
        source = video.open_videos(folder, array_files.in_natural_order(used))
    else:
        source = open_arrays("a folder of arrays", array_files.records(folder, used), reading)
    if others:
        names = [other.relative_to(folder) for other in others]
        source.notes.append(f"skipped, as the folder is read as {kind}: {some(names)}")
    return source


def _our_episodes(path: Path, reading: Reading) -> Source:
    if reading.model_copy(update={"actions": None}) != Reading():
        raise ContrastlabError("contrastlab's own format needs no keys, layout or action_timing")

    def episodes() -> Iterator[Episodes]:
        for part in read_parts(path, 20):
            part = part.without_actions() if reading.actions == "none" else part
            yield from map(part.episode, range(len(part)))

    whole = read_without_frames(path)
    splits = checked_splits(list(map(int, whole.details.get("split", []))))
    return Source("contrastlab's episodes", whole.lengths.tolist(), episodes, splits=splits)


@contextmanager
def _errors_of(path: Path) -> Iterator[None]:
    try:
        yield
    except ContrastlabError as error:
        if str(error).startswith(str(path)):
            raise
        raise ContrastlabError(f"{path}: {error}") from error
