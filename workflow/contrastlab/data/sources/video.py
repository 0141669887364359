"""Reads videos, through PyAV, as clips without actions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from contrastlab.config.datasets import Reading
from contrastlab.config.own_splits import splits_of
from contrastlab.data.episodes import Episodes, padded_actions
from contrastlab.data.sources.source import Source, import_extra, require_downloaded
from contrastlab.errors import ContrastlabError

LONGEST_SIDE = 320  # pixels. No model here sees more, and full frames would fill the memory.
MIN_CLIPS = 30  # so that a single video can be split
CLIP_FRAMES = range(11, 501)
MAX_FRAMES = 2 * 10**6


def open_videos(folder: Path, files: Sequence[Path]) -> Source:
    cameras = {part for file in files for part in file.parts if part.startswith("observation.im")}
    if len(cameras) > 1:
        raise ContrastlabError("it has several cameras of LeRobot: name the folder that has meta/")
    _check_limit(sum(map(_stated_frames, files)))  # before minutes of decoding
    counts = []
    for file in files:
        counts.append(sum(1 for _ in islice(_decoded(file), MAX_FRAMES + 1)))
        _check_limit(sum(counts))
    size = min(max(sum(counts) // MIN_CLIPS, CLIP_FRAMES[0]), CLIP_FRAMES[-1])
    lengths = [[min(size, count - first) for first in range(0, count, size)] for count in counts]

    def episodes() -> Iterator[Episodes]:
        for file, of_file in zip(files, lengths, strict=True):
            frames = map(_pixels, _decoded(file))
            for length in of_file:
                clip, actions = np.stack(list(islice(frames, length))), np.zeros(length - 1, int)
                yield Episodes(clip, padded_actions(actions), None, np.array([length]), 1)

    note = f"{len(files)} video(s) are cut into clips of at most {size} frames"
    names = [file.relative_to(folder).as_posix() for file in files]
    splits = splits_of([name for name, clips in zip(names, lengths, strict=True) for _ in clips])
    return Source(
        "video", [*chain(*lengths)], episodes, Reading(read_as="video"), [note], splits=splits
    )


def frames_from(file: Path, second: float) -> Iterator[Any]:
    """Yields RGB (3, height, width), from the first frame at or after `second`."""
    with _opened(file) as container:
        container.seek(int(max(second, 0) * 10**6))
        yield from (_pixels(one) for one in container.decode(video=0) if one.time >= second)


def _check_limit(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise ContrastlabError(f"it has more than the limit of {MAX_FRAMES:,} frames")


def _stated_frames(file: Path) -> int:
    """Returns the count that the header gives or implies. It may be 0, or a little off."""
    with _opened(file) as container:
        stream, seconds = container.streams.video[0], (container.duration or 0) / 10**6
        return int(stream.frames or seconds * (stream.average_rate or 0))


def _decoded(file: Path) -> Iterator[Any]:
    with _opened(file) as container:
        yield next(frames := container.decode(video=0))
        yield from frames


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    av = import_extra("av", "video")
    require_downloaded(file)
    try:
        # A playlist with a video's name must not make FFmpeg open anything else.
        with (
            file.open("rb") as opened,
            av.open(opened, options={"protocol_whitelist": "none"}) as container,
        ):
            yield container
    except (av.FFmpegError, IndexError, StopIteration) as error:
        raise ContrastlabError(f"{file} is damaged, or holds no video ({error})") from error


def _pixels(frame: Any) -> Any:
    """Returns RGB (3, height, width), turned upright as a player would."""
    scale = min(LONGEST_SIDE / max(frame.width, frame.height), 1)
    width, height = (max(round(side * scale), 1) for side in (frame.width, frame.height))
    rgb = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return np.rot90(rgb, round(frame.rotation / 90)).transpose(2, 0, 1)
