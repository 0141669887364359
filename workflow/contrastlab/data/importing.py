"""Turns a user's file or folder into the episodes that a model trains on, a few at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from contrastlab.config.custom import UserFile
from contrastlab.config.datasets import Reading, usual_kind
from contrastlab.config.own_splits import TEST, TRAIN
from contrastlab.data.doubts import Doubt, as_line
from contrastlab.data.episodes import Episodes, in_parts
from contrastlab.data.pixels import for_encoder, for_world_model
from contrastlab.data.sources import open_source
from contrastlab.data.sources.source import Source
from contrastlab.data.writer import stream_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import ImportedFramesSpec, ImportSpec
from contrastlab.progress import log
from contrastlab.storage.files import mark_of_import

TEST_SHARE = 1 / 5
PROBING_SHARE = 1 / 3  # as the paper's 50,000 frames to 100,000
MIN_TO_SPLIT = 9  # so that probing has one each for training, validation and test


def import_split(spec: ImportSpec) -> Iterator[Episodes]:
    """Yields episodes for a world model, all of one length."""
    source = _opened(spec.file, spec.reading)
    if spec.other and spec.split == "test":
        check_alike(_opened(spec.other, spec.reading), source, spec.file.path)
    elif spec.other:
        check_alike(source, _opened(spec.other, spec.reading), spec.other.path)
    stack, is_shared = next(source.episodes()).stack, spec.shared and not source.splits
    if is_shared and len(source.lengths) == 1:
        source = _cut_in_two(source, stack)
    count, lengths = len(source.lengths), set(source.lengths)
    if is_shared:
        border = count - max(int(TEST_SHARE * count), 1)
        source = source.chosen([(n < border) == (spec.split == "train") for n in range(count)])
    source, steps = source.of_split(spec.split), max(lengths) - stack
    if len(lengths) > 1 or (len(source.lengths) < spec.fewest and steps > spec.steps):
        log.info("the episodes are cut into pieces of %d steps", steps := spec.steps)
    _check_size(spec, steps, [length - stack for length in source.lengths])

    about = spec.model_dump(mode="json", exclude={"other"})
    fitted = (
        replace(
            one, frames=np.stack([for_world_model(f, spec.size) for f in one.frames]), about=about
        )
        for one in source.episodes()
    )
    yield from in_parts(piece for one in fitted for piece in _pieces(one, steps))


def _cut_in_two(source: Source, stack: int) -> Source:
    """Makes the last fifth of a single recording an episode of its own."""
    [length] = source.lengths
    if not stack <= (border := length - int(TEST_SHARE * length)) <= length - stack:
        return source

    def episodes() -> Iterator[Episodes]:
        whole = next(source.episodes())
        yield from (whole.piece(0, border), whole.piece(border, length))

    return replace(source, lengths=[border, length - border], episodes=episodes)


def check_alike(train: Source, test: Source, path: str | Path) -> None:
    """Each file's own values settle these, and a model needs the same of both."""
    # Bytes and floats have a range each, but a camera's bits are the same in both files.
    share_scale = train.pixel_type == test.pixel_type and "int" in train.pixel_type
    for key in ["pixel_range"] * share_scale + ["actions", "action_count"]:
        first, second = (getattr(source.reading, key) for source in (train, test))
        if first and second and (second > first if key == "action_count" else second != first):
            raise Doubt(
                f"{path} would be read with {as_line(key, second)}, and the training data "
                f"with {as_line(key, first)}",
                [(key, max(first, second, key=lambda one: (one == "continuous", one)), "both are")],
            )
    ones = (next(source.episodes()) for source in (train, test))
    if len({(one.observation_shape[0], one.actions.shape[1:]) for one in ones}) > 1:
        raise ContrastlabError(f"{path} has other channels or actions than the training data")


def _check_size(spec: ImportSpec, steps: int, actions: Sequence[int]) -> None:
    if steps < spec.horizon:
        raise ContrastlabError(
            f"{spec.file.path} has episodes of {steps} actions, and ranking needs {spec.horizon}"
        )
    short = sum(taken < steps for taken in actions)
    if (
        2 * sum(taken for taken in actions if taken < steps) > sum(actions)
        and not spec.reading.short_episodes
        and short < len(actions)
    ):
        raise Doubt(
            f"{short:,} of the {len(actions):,} {spec.split} episodes of {spec.file.path} are too "
            f"short, with under {steps} actions, and they are most of its data",
            [("short_episodes", "skip", "go on with the others")],
        )
    if (count := sum(taken // steps for taken in actions)) < spec.fewest:
        fix = "add episodes" if spec.split == "train" else "add episodes, or lower ranking.pool"
        raise ContrastlabError(
            f"{spec.file.path} gives {count} {spec.split} episode(s) of at least {spec.steps} "
            f"actions, and {spec.fewest} are needed: {fix}"
        )
    if left := sum(actions) - count * steps:
        log.warning(
            "%s: %d of %d %s steps fill no piece of %d, and are left out, with %d short episode(s)",
            *(spec.file.path, left, sum(actions), spec.split, steps, short),
        )
    if spec.split == "test" and (spare := count % spec.fewest):
        log.info("the last %d episodes fill no pool of %d, and are not ranked", spare, spec.fewest)


def _pieces(episode: Episodes, steps: int) -> Iterable[Episodes]:
    """Cuts an episode into consecutive pieces of `steps` actions, and drops the remainder."""
    firsts = range(0, episode.steps - steps + 1, steps)
    return (episode.piece(first, first + steps + episode.stack) for first in firsts)


def import_frames(spec: ImportedFramesSpec) -> Iterator[Episodes]:
    """Yields episodes for an encoder, without actions."""
    reading = spec.reading.model_copy(update={"actions": "none"})
    fitted = partial(_for_encoder, spec)
    source = _opened(spec.file, reading)
    if not source.splits:
        source = source.chosen(_drawn(spec, source))
    elif spec.purpose == "pretraining":
        source = source.of_split("train")
    episodes: Iterable[Episodes]
    episodes = (fitted(one, one.details.get("split")) for one in source.episodes())
    if spec.test:
        tested = _opened(spec.test, reading).of_split("test")
        check_alike(source, tested, spec.test.path)
        if len({_state_form(next(one.episodes())) for one in (source, tested)}) > 1:
            raise ContrastlabError(
                f"{spec.test.path} has states of another shape or type than {spec.file.path}"
            )
        episodes = chain(
            (fitted(one, [TRAIN]) for one in source.of_split("train").episodes()),
            (fitted(one, [TEST]) for one in tested.episodes()),
        )
    yield from in_parts(episodes)


def _for_encoder(spec: ImportedFramesSpec, episode: Episodes, split: ArrayLike | None) -> Episodes:
    frames = episode.with_channels(spec.reading.encoder_channels).frames
    return replace(
        episode.without_actions(),
        frames=np.stack([for_encoder(frame, spec.size) for frame in frames]),
        stack=1,
        newest_first=False,
        rewards=None,
        details={} if split is None else {"split": np.array(split)},
        about={key: value for key, value in episode.about.items() if key == "variables"},
    )


def _state_form(episode: Episodes) -> object:
    if (states := episode.states) is None:
        return None
    return states.shape[1:], states.dtype.kind == "f" or states.dtype


def _drawn(spec: ImportedFramesSpec, source: Source) -> list[bool]:
    """Says which episodes are for `spec.purpose`. Without labels, pretraining gets them all."""
    if (count := len(source.lengths)) < MIN_TO_SPLIT:
        raise ContrastlabError(
            f"{spec.file.path} has {count} episodes or images, and needs {MIN_TO_SPLIT}"
        )
    order = np.random.default_rng(spec.seed).permutation(count).tolist()
    border, labelled = int(PROBING_SHARE * count), next(source.episodes()).states is not None
    chosen = set(order[:border] if spec.purpose == "probing" else order[border * labelled :])
    return [number in chosen for number in range(count)]


def _opened(file: UserFile, reading: Reading) -> Source:
    path = file.verified_path()
    kind = reading.read_as or usual_kind(path)
    source = open_source(path, reading.model_copy(update={"read_as": kind}))
    for note in source.notes:
        log.warning("%s: %s", file.path, note)
    return source


def write_imported_split(spec: ImportSpec, out: Path) -> None:
    """Job: makes one split for a world model."""
    stream_episodes(out, import_split(spec))
    mark_of_import(out).touch()


def write_imported_frames(spec: ImportedFramesSpec, out: Path) -> None:
    """Job: makes the frames for an encoder."""
    stream_episodes(out, import_frames(spec))
    mark_of_import(out).touch()
