"""Runs a score that is one function: a built-in one of scores/, or a user's."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from math import isfinite
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from contrastlab.config.custom import CustomFunction
from contrastlab.config.scores import SCORES
from contrastlab.data.copies import without_copies
from contrastlab.data.episodes import Episodes, concatenate
from contrastlab.data.reader import read_episodes, read_frames
from contrastlab.data.splits import Splits, duplicate_frames, read_splits
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.outside_models import OutsideModel
from contrastlab.evaluation.probes import untrained_encoder
from contrastlab.interface.model_files import load_model
from contrastlab.jobs.specs import MeasureSpec, ProbeSpec
from contrastlab.storage.scores import write_numbers
from contrastlab.training.device import CPU
from contrastlab.training.loop import seeded
from contrastlab.training.plugins import UserCode, describe

BUILT_IN_NAMES = {*SCORES, "f1", "accuracy", "validation_loss", "planning_success"}
"""These have headings and notes of ours."""


def write_measure(
    spec: MeasureSpec,
    episodes: Path,
    seed: int,
    out: Path,
    train: Path | None = None,
    splits: Path | None = None,
    pretraining: Path | None = None,
    model: Path | None = None,
    custom: CustomFunction | None = None,
    untrained: ProbeSpec | None = None,
) -> None:
    """Job: calls the score with the model, the test episodes and the training episodes.

    For an encoder, both are `splits` of the episodes. `untrained` stands in for a `model`.
    """
    test = read_episodes(episodes)
    if splits:
        chosen = read_splits(splits)
        if pretraining and test.states is None:  # with labels, the splits list them already
            seen, read = [read_episodes(pretraining).frames], partial(read_frames, episodes)
            chosen.duplicates = duplicate_frames(chosen.episodes, test.spans(), read, seen)
        if not chosen.frames(test, "test"):
            raise ContrastlabError("every test frame was trained on: give the data set a `test`")
        training, test = (concatenate(_pieces(test, chosen, name)) for name in ("train", "test"))
    else:
        assert train is not None
        training = read_episodes(train)
        test = concatenate(without_copies([test], [training], spec.fewest)) if spec.fewest else test
    if isinstance(spec.score, str):
        code = UserCode.of(resolve_name(SCORES[spec.score].code))
    else:
        code = UserCode.load(spec.score)
    with seeded(seed):
        scored: Any = untrained_encoder(untrained, CPU) if untrained else None
        scored = load_model(model, custom) if model else scored
        with code.running():
            found = code.call(
                scored.model if isinstance(scored, OutsideModel) else scored, test, training
            )
            numbers = _as_numbers(found if isinstance(found, dict) else {code.name: found})
    if not isinstance(spec.score, str) and (taken := numbers.keys() & BUILT_IN_NAMES):
        raise ContrastlabError(f"{min(taken)} is the name of a built-in score: rename yours")
    write_numbers(out, numbers)


def _pieces(episodes: Episodes, splits: Splits, split: str) -> Iterator[Episodes]:
    """Yields the split's episodes, cut where a frame is left out as a duplicate."""
    for frames in splits.frames(episodes, split):
        for _, run in groupby(enumerate(frames), lambda pair: pair[1] - pair[0]):
            numbers = [number for _, number in run]
            yield episodes.piece(numbers[0], numbers[-1] + 1)


def _as_numbers(found: dict[Any, Any]) -> dict[str, float]:
    expected = "a score must return a finite number, or a dict of those"
    numbers = {}
    value: Any
    for name, value in found.items() or [("it", found)]:
        if not (isinstance(name, str) and name.isidentifier()):
            raise ContrastlabError(f"{name!r} cannot name a score: use letters, digits and _")
        try:
            numbers[name] = float(value)
        except (TypeError, ValueError, RuntimeError):
            raise ContrastlabError(f"{expected}, and {name} is {describe(value)}") from None
        if not isfinite(numbers[name]):
            raise ContrastlabError(f"{expected}, and {name} is {numbers[name]}")
    return numbers
