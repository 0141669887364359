"""Imports episodes or frames from the user's own file or folder."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from contrastlab.config.sections import HORIZONS
from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.data.images import open_image_folder, read_images
from contrastlab.data.other_formats import count_episodes, read_any_parts
from contrastlab.data.pixels import to_50x50, to_grey_screen
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import ImportedFramesSpec, ImportSpec
from contrastlab.progress import log

EPISODES_AT_ONCE = 20
TEST_SHARE = 1 / 5
PROBING_SHARE = 1 / 3  # as the paper's 50,000 frames to 100,000
MIN_TO_SPLIT = 9  # so that probing has one each for training, validation and test


def import_split(spec: ImportSpec) -> list[Episodes]:
    """Yields episodes for a world model: of one length, with frames of 50x50."""
    path = spec.file.verified_path()
    whole = [replace(one, frames=np.stack(list(map(to_50x50, one.frames)))) for one in _each(path)]
    equal = len({len(one.frames) for one in whole}) == 1
    actions, about = max(one.action_count for one in whole), spec.model_dump(mode="json")
    if spec.shared:
        border = len(whole) - int(TEST_SHARE * len(whole))
        whole = whole[:border] if spec.split == "train" else whole[border:]
    if not equal:
        log.info("the episodes differ in length, and are cut into pieces of %d steps", spec.steps)
        whole = [piece for one in whole for piece in _pieces(one, spec.steps)]
    if whole and whole[0].steps < max(HORIZONS):
        raise ContrastlabError(
            f"{path} has episodes of {whole[0].steps} actions, and ranking needs {max(HORIZONS)}"
        )
    if len(whole) < spec.fewest:
        fix = "add episodes" if spec.split == "train" else "add episodes, or lower ranking.pool"
        raise ContrastlabError(
            f"{path} gives {len(whole)} {spec.split} episode(s) of at least {spec.steps} actions, "
            f"and {spec.fewest} are needed: {fix}"
        )
    if spec.split == "test" and (spare := len(whole) % spec.fewest):
        log.info("the last %d episodes fill no pool of %d, and are not ranked", spare, spec.fewest)
    return [replace(one, action_count=actions, about=about) for one in whole]


def import_frames(spec: ImportedFramesSpec) -> Iterator[Episodes]:
    """Yields episodes for an encoder, with grey frames of 210x160."""
    path = spec.file.verified_path()
    if path.is_dir():
        folder = open_image_folder(path)
        yield from read_images(folder, _chosen(spec, len(folder.files), bool(folder.variables)))
        return
    episodes = _each(path)
    first = next(episodes)
    chosen = set(_chosen(spec, count_episodes(path), first.states is not None))
    for number, one in enumerate(chain([first], episodes)):
        if number in chosen:  # BVS-DIM takes no actions
            frames = np.stack(list(map(to_grey_screen, one.frames)))
            actions = np.zeros_like(one.actions)
            yield Episodes(frames, actions, one.states, one.lengths, action_count=1)


def _chosen(spec: ImportedFramesSpec, count: int, labelled: bool) -> list[int]:
    """Returns the episode numbers for `spec.purpose`. Without labels, pretraining gets them all."""
    if count < MIN_TO_SPLIT:
        raise ContrastlabError(
            f"{spec.file.path} has {count} episodes or images, and needs {MIN_TO_SPLIT}"
        )
    order = np.random.default_rng(spec.seed).permutation(count).tolist()
    border = int(PROBING_SHARE * count)
    return sorted(order[:border] if spec.purpose == "probing" else order[border * labelled :])


def _each(path: Path) -> Iterator[Episodes]:
    for part in read_any_parts(path, EPISODES_AT_ONCE):
        yield from (_cut(part, span) for span in part.spans())


def _pieces(episode: Episodes, steps: int) -> Iterator[Episodes]:
    """Cuts an episode into consecutive pieces of `steps` actions, and drops the remainder."""
    for first in range(0, episode.steps - steps + 1, steps):
        yield _cut(episode, range(first, first + steps + episode.stack))


def _cut(episodes: Episodes, span: range) -> Episodes:
    kept = slice(span.start, span.stop)
    actions = episodes.actions[kept].astype(np.int64)
    actions[: episodes.stack - 1] = actions[-1] = NO_ACTION
    return replace(
        episodes,
        frames=episodes.frames[kept],
        actions=actions,
        states=None if episodes.states is None else episodes.states[kept],
        lengths=np.array([len(span)]),
        details={},
    )


def write_imported_split(spec: ImportSpec, out: Path) -> None:
    """Job: makes one split for a world model."""
    write_episodes(out, import_split(spec))


def write_imported_frames(spec: ImportedFramesSpec, out: Path) -> None:
    """Job: makes the frames for an encoder."""
    write_episodes(out, import_frames(spec))
