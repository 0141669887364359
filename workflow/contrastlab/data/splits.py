"""Divides episodes into splits, and chooses the variables and frames that probes are scored on."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from contrastlab.config.games import Variable
from contrastlab.data.episodes import MAX_CLASSES, Episodes
from contrastlab.data.reader import read_frames, read_without_frames
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import SplittingSpec
from contrastlab.progress import log
from contrastlab.storage.files import Format, read_json, write_json

SPLITS_FORMAT = Format("contrastlab.splits", 1)
BINS = 16
WARN_BELOW = 0.1  # the share of frames that is kept

FrameReader = Callable[[Iterable[range]], Iterator[NDArray[np.uint8]]]


class Splits(BaseModel):
    episodes: dict[str, list[int]]
    """The numbers of each split's episodes."""
    too_short: int
    """Episodes that are in no split."""
    variables: list[Variable] = []
    """Those that are probed."""
    entropies: dict[str, float] = {}
    """Of every labelled variable, in nats."""
    duplicates: list[int] = []
    """Test frames that are left out, as their pixels occur in another split."""

    def frames(self, episodes: Episodes, split: str) -> list[list[int]]:
        """Returns the frame numbers of each episode of a split."""
        spans, left_out = episodes.spans(), set(self.duplicates)
        kept = ([n for n in spans[e] if n not in left_out] for e in self.episodes[split])
        return [numbers for numbers in kept if numbers]


def divide(
    spec: SplittingSpec,
    episodes: Episodes,
    read: FrameReader,
    setting: str,
    pretrained_on: Iterable[NDArray[np.uint8]] = (),
) -> Splits:
    """Assigns episodes to splits. `setting` is the config key of `spec.min_frames`, for errors."""
    long = np.flatnonzero(episodes.lengths >= spec.min_frames)
    if len(long) < len(spec.percents):
        raise ContrastlabError(
            f"{spec.data} has too few episodes: {len(long)} of its {len(episodes)} have "
            f"{spec.min_frames} frames or more (the longest has {episodes.lengths.max()}), and it "
            f"needs {len(spec.percents)}. Lower {setting}, or raise bvsdim.data.steps"
        )
    shuffled = np.random.default_rng(spec.seed).permutation(long)
    parts = np.split(shuffled, _bounds(len(long), list(spec.percents.values())))
    if "test" in spec.percents and len(set(own := episodes.details.get("split", ()))) > 1:
        parts = _own_parts(shuffled, np.asarray(own), spec)
    splits = {name: sorted(part.tolist()) for name, part in zip(spec.percents, parts, strict=True)}
    result = Splits(episodes=splits, too_short=len(episodes) - len(long))
    if spec.min_entropy is None or episodes.states is None:
        return result

    ram = state_labels(episodes)[np.repeat(episodes.lengths >= spec.min_frames, episodes.lengths)]
    variables = spec.variables or whole_state(episodes.about.get("variables"), ram.shape[1])
    result.entropies = {one.name: entropy(ram[:, one.address]) for one in variables}
    result.variables = [v for v in variables if result.entropies[v.name] >= spec.min_entropy]
    if not any(result.entropies.values()):
        raise ContrastlabError(f"the labels of {spec.data} never vary: raise bvsdim.data.steps")
    if not any(variable.categories for variable in result.variables):
        raise ContrastlabError(
            f"no variable in a category of {spec.data} has an entropy of "
            f"{spec.min_entropy:g} nats: "
            "lower bvsdim.data.min_entropy, or raise bvsdim.data.steps"
        )
    result.duplicates = duplicate_frames(splits, episodes.spans(), read, pretrained_on)
    if not result.frames(episodes, "test"):
        raise ContrastlabError(
            f"every test frame of {spec.data} also occurs in training or validation: "
            "raise bvsdim.data.steps, or give test frames that were not trained on"
        )
    return result


def _own_parts(
    shuffled: NDArray[Any], own: NDArray[Any], spec: SplittingSpec
) -> list[NDArray[Any]]:
    """Returns the user's splits. If they made two, validation is a share of the training one."""
    train, *others = (shuffled[own[shuffled] == split] for split in np.unique(own))
    if len(others) > 1:
        return [train, *others]
    if len(train) < 2:
        raise ContrastlabError(f"{spec.data} needs at least 2 episodes or images to train on")
    share = spec.percents["validation"] / (100 - spec.percents["test"])
    return [*np.split(train, [-max(int(share * len(train)), 1)]), *others]


def state_labels(episodes: Episodes) -> NDArray[np.uint8]:
    """Returns class labels (frames, state size)."""
    assert episodes.states is not None
    return as_classes(episodes.states)


def as_classes(states: NDArray[Any]) -> NDArray[np.uint8]:
    return states if states.dtype == np.uint8 else np.stack(list(map(classes_of, states.T)), 1)


def classes_of(variable: NDArray[Any]) -> NDArray[np.uint8]:
    """Each value is a class if they are few enough. Otherwise they go into BINS equal bins."""
    values, numbers = np.unique(variable.astype(np.float64), return_inverse=True)
    is_whole, low, high = (values == values.round()).all(), values[0], values[-1]
    if len(values) > (MAX_CLASSES if is_whole else BINS):
        values = (BINS * (values - low) / (high - low)).clip(max=BINS - 1)
    elif not (is_whole and low >= 0 and high < MAX_CLASSES):
        values = np.arange(len(values), dtype=np.float64)
    return values.astype(np.uint8)[numbers]


def whole_state(names: list[str] | None, size: int) -> tuple[Variable, ...]:
    named = enumerate(names or (f"state_{number}" for number in range(size)))
    return tuple(Variable(name=name, address=n, categories=("state",)) for n, name in named)


def entropy(values: NDArray[np.uint8]) -> float:
    shares = np.unique_counts(values).counts / len(values)
    return float(shares @ np.log(1 / shares))


def _bounds(count: int, percents: list[int]) -> list[int]:
    """Returns where each split but the last ends: rounded down, but leaving no split empty."""
    bounds = [0]
    for number, reach in enumerate(np.cumsum(percents[:-1]).tolist(), 1):
        latest = count - (len(percents) - number)
        bounds.append(min(max(count * reach // 100, bounds[-1] + 1), latest))
    return bounds[1:]


def duplicate_frames(
    splits: dict[str, list[int]],
    spans: list[range],
    read: FrameReader,
    pretrained_on: Iterable[NDArray[np.uint8]],
) -> list[int]:
    def digests(episodes: list[int]) -> Iterator[tuple[int, bytes]]:
        wanted = [spans[episode] for episode in episodes]
        for span, frames in zip(wanted, read(wanted), strict=True):
            yield from zip(span, (hashlib.sha256(frame).digest() for frame in frames), strict=True)

    known = {digest for _, digest in digests(splits["train"] + splits["validation"])}
    known |= {hashlib.sha256(frame).digest() for frames in pretrained_on for frame in frames}
    return [number for number, digest in digests(splits["test"]) if digest in known]


def read_splits(path: Path) -> Splits:
    return read_json(path, SPLITS_FORMAT, Splits.model_validate, "divide the episodes")


def choose_splits(
    spec: SplittingSpec, episodes: Path, setting: str, out: Path, pretraining: Path | None = None
) -> None:
    """Job: divides episodes into splits, and chooses the variables and test frames to probe."""
    data = read_without_frames(episodes)
    seen = read_frames(pretraining, read_without_frames(pretraining).spans()) if pretraining else ()
    splits = divide(spec, data, partial(read_frames, episodes), setting, seen)
    sizes = ", ".join(f"{len(numbers)} {split}" for split, numbers in splits.episodes.items())
    log.info("episodes: %s, %d too short", sizes, splits.too_short)
    kept = sum(data.lengths[numbers].sum() for numbers in splits.episodes.values())
    if kept < WARN_BELOW * len(data.frames):
        message = "only %d of %d frames are in episodes long enough: lower %s to keep more"
        log.warning(message, kept, len(data.frames), setting)
    if splits.variables:
        counts = len(splits.variables), len(splits.entropies), len(splits.duplicates)
        log.info("%d of %d variables are probed; %d test frames are duplicates", *counts)
    write_json(out, SPLITS_FORMAT, splits.model_dump(mode="json"))
