"""Opens a user's file or folder, of any kind that docs/your_data.md lists."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from contrastlab.config.datasets import KINDS, Reading, files_by_kind, is_lerobot
from contrastlab.config.own_splits import checked_splits
from contrastlab.data.doubts import Doubt
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import open_hdf5, read_parts, read_without_frames
from contrastlab.data.sources import array_files, images, lerobot, minari_datasets, video
from contrastlab.data.sources.arrays import open_arrays
from contrastlab.data.sources.source import Source, require_downloaded, some
from contrastlab.errors import ContrastlabError, errors_of
from contrastlab.storage.contents import files_in


def open_source(path: Path, reading: Reading = Reading()) -> Source:  # noqa: B008
    """Checks the whole source, and holds none of its frames. Errors start with `path`."""
    with errors_of(path):
        source = _opened(path, reading)

    def episodes() -> Iterator[Episodes]:
        with errors_of(path):
            for number, one in enumerate(source.episodes()):
                split = {"split": np.array([source.splits[number]])} if source.splits else {}
                yield replace(one, details=one.details | split) if split else one

    return replace(source, episodes=episodes)


def _opened(path: Path, reading: Reading) -> Source:
    if not path.exists():
        raise ContrastlabError(f"{path} does not exist")
    if folder := minari_datasets.data_folder(path):
        records, known = minari_datasets.opened(folder)
        return open_arrays(known.title, records, reading, known)
    if is_lerobot(path):
        if reading.read_as in ("video", "images"):
            raise ContrastlabError("it is a LeRobot data set: name it with `episodes:`")
        records, known = lerobot.opened(path)
        return open_arrays(known.title, records, reading, known)
    if path.is_dir():
        return _opened_folder(path, reading)
    require_downloaded(path)
    if reading.read_as == "video" or path.suffix.lower() in KINDS["video"]:
        return video.open_videos(path.parent, [path])
    if h5py.is_hdf5(path):
        with open_hdf5(path) as file:
            if str(file.attrs.get("format")).startswith("contrastlab"):
                return _our_episodes(path, reading)
    return open_arrays("a file of arrays", array_files.records(path.parent, [path]), reading)


def _opened_folder(folder: Path, reading: Reading) -> Source:
    if not (found := files_by_kind(files := files_in(folder))):
        endings = ", ".join(end for ends in KINDS.values() for end in ends)
        raise ContrastlabError(
            f"it holds no image, video or array: no file ends in {endings}"
            + f". It has {some([file.name for file in files], 3)}" * bool(files)
        )
    if len(found) > 1 and not reading.read_as:
        choices = [("read_as", key, f"{len(those):,} file(s)") for key, those in found.items()]
        raise Doubt(f"it holds {' and '.join(found)}", choices)
    kind: str = reading.read_as or min(found)
    if kind not in found:
        raise ContrastlabError(
            f"it holds no {kind}: name it with {' or '.join(f'`{key}:`' for key in found)}"
        )
    used, others = found[kind], sorted(set(files) - set(found[kind]))
    require_downloaded(used[0])
    if kind == "images":
        source, others = images.open_images(folder, used, others, reading)
    elif kind == "video":
        source = video.open_videos(folder, array_files.in_natural_order(used))
    else:
        source = open_arrays("a folder of arrays", array_files.records(folder, used), reading)
    if others:
        names = [other.relative_to(folder) for other in others]
        source.notes.append(f"skipped, as the folder is read as {kind}: {some(names)}")
    return source


def _our_episodes(path: Path, reading: Reading) -> Source:
    free = {"actions", "read_as", "read_again", "encoder_channels", "short_episodes"}
    for key in reading.model_dump(exclude_defaults=True, exclude=free):
        raise ContrastlabError(f"contrastlab's own format needs no {key}")

    def episodes() -> Iterator[Episodes]:
        for part in read_parts(path, 20):
            part = part.without_actions() if reading.actions == "none" else part
            yield from map(part.episode, range(len(part)))

    whole = read_without_frames(path)
    splits = checked_splits(list(map(int, whole.details.get("split", []))))
    return Source(
        "contrastlab's episodes", whole.lengths.tolist(), episodes, reading, splits=splits
    )
