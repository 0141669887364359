"""Reads episodes from a NumPy archive, as docs/formats.md describes it."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastlab.episodes.episodes import NO_ACTION, Episodes
from contrastlab.episodes.store import refuse_size
from contrastlab.errors import ContrastlabError

NAMES = ("frames", "actions", "states")


def read_npz_parts(path: Path, size: int) -> Iterator[Episodes]:
    try:
        frames, actions, states = _checked(_arrays(path))
    except ContrastlabError as error:
        raise ContrastlabError(f"{path}: {error}") from error
    for part in (slice(first, first + size) for first in range(0, len(frames), size)):
        yield Episodes(
            frames=np.ascontiguousarray(np.concatenate(frames[part]).transpose(0, 3, 1, 2)),
            actions=np.pad(actions[part], ((0, 0), (0, 1)), constant_values=NO_ACTION).flatten(),
            states=None if states is None else np.concatenate(states[part]),
            lengths=np.full(len(frames[part]), frames.shape[1]),
            action_count=int(actions.max()) + 1,
        )


def _arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            refuse_size(sum(member.file_size for member in archive.infolist()) / 1e9)
        with np.load(path) as file:
            return {name: np.asarray(file[name]) for name in NAMES if name in file}
    except ContrastlabError:
        raise
    except Exception as error:  # a damaged file fails in whichever way its bytes lead to
        raise ContrastlabError(
            f"it is damaged, or holds more than plain arrays: {error}"
        ) from error


def _checked(
    arrays: dict[str, NDArray[Any]],
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[Any] | None]:
    if missing := [name for name in NAMES[:2] if name not in arrays]:
        raise ContrastlabError(f"it has no array called {missing[0]}")
    frames, actions, states = arrays["frames"], arrays["actions"], arrays.get("states")
    frames = frames[..., None] if frames.ndim == 4 else frames
    if frames.dtype != np.uint8 or frames.ndim != 5 or not frames.size or frames.shape[4] > 12:
        raise ContrastlabError(
            "frames must be uint8, as (episodes, time, height, width, channels), with at most 12 "
            f"channels; they are {frames.dtype} {arrays['frames'].shape}"
        )
    wanted = (len(frames), frames.shape[1] - 1)
    if actions.shape != wanted or actions.dtype.kind not in "iu" or not actions.size:
        raise ContrastlabError(
            f"actions must be integers of shape {wanted}, one between each two frames; "
            f"they are {actions.dtype} {actions.shape}"
        )
    if not 0 <= actions.min() <= actions.max() < 2**16:
        raise ContrastlabError("actions must be numbered from 0, and below 65,536")
    if states is not None:
        numbers = states.dtype.kind in "biuf" and states.size and np.isfinite(states).all()
        if states.shape[:2] != frames.shape[:2] or not numbers:
            raise ContrastlabError("states must be finite numbers, as (episodes, time, size)")
        states = states.reshape(*frames.shape[:2], -1)
    return frames, actions.astype(np.int64), states
