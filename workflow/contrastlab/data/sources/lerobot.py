"""Reads LeRobot's data sets, of versions 2 and 3: steps in Parquet, and a video for each camera."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contrastlab.config.datasets import LEROBOT_INFO
from contrastlab.data.sources import video
from contrastlab.data.sources.array_files import Record, Records
from contrastlab.data.sources.known_formats import ALL, KnownFormat
from contrastlab.data.sources.source import import_extra
from contrastlab.errors import ContrastlabError, blaming

COLUMNS = {"actions": "action", "states": "observation.state", "rewards": "next.reward"}
OWN = ("timestamp", "frame_index", "episode_index", "index")
BROKEN = "it is not a whole LeRobot data set"
NUMBERS = re.compile("float|u?int|bool")


@dataclass
class _Camera:
    """One episode's frames, which are decoded only when they are read."""

    frames: Any
    """Returns an iterator over (3, height, width)."""
    shape: tuple[int, ...]
    dtype = np.dtype(np.uint8)

    def __getitem__(self, span: slice) -> NDArray[np.uint8]:
        found = list(islice(self.frames(), span.start, span.stop))
        if len(found) < span.stop - span.start:
            raise ContrastlabError(f"its video has fewer frames than its {self.shape[0]} steps")
        return np.stack(found)


def opened(folder: Path) -> tuple[Records, KnownFormat]:
    with blaming(BROKEN):
        info = json.loads((folder / LEROBOT_INFO).read_bytes())
        features, version = info["features"], info["codebase_version"]
        if version[:2] not in ("v2", "v3"):
            raise ValueError(f"its version is {version}, and v2 and v3 are known")
    keys = {role: column for role, column in COLUMNS.items() if column in features}
    rules = {"keys": keys, "layout": "TCHW", "action_timing": "after_frame", "skip": ALL}
    return partial(_records, folder, info), KnownFormat("a LeRobot data set", rules)


def _records(folder: Path, info: dict[str, Any]) -> Iterator[Record]:
    parquet = import_extra("pyarrow.parquet", "lerobot")
    with blaming(BROKEN):
        cameras = {
            k: v["dtype"] for k, v in info["features"].items() if v["dtype"] in ("video", "image")
        }
        numeric = [
            k for k, v in info["features"].items() if NUMBERS.match(v["dtype"]) and k not in OWN
        ]
        places = {
            row["episode_index"]: row
            for file in sorted(folder.glob("meta/episodes/*/*.parquet"))
            for row in _episode_rows(parquet, file)
        }
        shapes, count = dict[str, tuple[int, ...]](), 0
        for file in sorted(folder.glob("data/*/*.parquet")):
            table = parquet.read_table(file).sort_by(
                [("episode_index", "ascending"), ("frame_index", "ascending")]
            )
            numbers = np.unique_all(table["episode_index"].to_numpy())
            for number, first, length in zip(
                numbers.values, numbers.indices, numbers.counts, strict=True
            ):
                steps, count = table.slice(first, length), count + 1
                arrays: dict[str, Any] = {
                    key: np.array(steps[key].to_pylist())
                    for key in numeric
                    if key in steps.column_names
                }
                for key, kind in cameras.items():
                    if kind == "image":
                        frames: Any = partial(_images, steps[key])
                    else:
                        frames = partial(
                            video.frames_from, *_video(folder, info, key, number, places)
                        )
                    shapes[key] = shapes.get(key) or next(frames()).shape
                    arrays[key] = _Camera(frames, (int(length), *shapes[key]))
                yield f"{_split(info, number)}episode {number}", arrays
        if count != info.get("total_episodes", count):
            raise ValueError(f"data/ has {count} of its {info['total_episodes']} episodes")


def _episode_rows(parquet: Any, file: Path) -> Any:
    wanted = [name for name in parquet.read_schema(file).names if not name.startswith("stats/")]
    return parquet.read_table(file, columns=wanted).to_pylist()


def _video(
    folder: Path, info: dict[str, Any], camera: str, number: int, places: dict[int, Any]
) -> tuple[Path, float]:
    """Returns an episode's video, and a second just before its first frame."""
    if "/" in camera or camera.startswith("."):
        raise ValueError(f"{camera} is no camera's name")
    if info["codebase_version"].startswith("v2"):
        chunk = number // info.get("chunks_size", 1000)
        return folder / f"videos/chunk-{chunk:03}/{camera}/episode_{number:06}.mp4", 0
    chunk, file, second = (
        places[number][f"videos/{camera}/{part}"]
        for part in ("chunk_index", "file_index", "from_timestamp")
    )
    return folder / f"videos/{camera}/chunk-{chunk:03}/file-{file:03}.mp4", second - 0.5 / info[
        "fps"
    ]


def _images(column: Any) -> Iterator[NDArray[np.uint8]]:
    for cell in column:
        with Image.open(io.BytesIO(cell["bytes"].as_py())) as image:
            yield np.asarray(image.convert("RGB")).transpose(2, 0, 1)


def _split(info: dict[str, Any], number: int) -> str:
    ranges = {
        name: range(*map(int, span.split(":"))) for name, span in info.get("splits", {}).items()
    }
    return next((f"{name}/" for name in ranges if len(ranges) > 1 and number in ranges[name]), "")
