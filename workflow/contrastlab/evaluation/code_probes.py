"""The linear probe of Anand et al. (2019), on a world model's frozen latent codes."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.config.custom import CustomFunction
from contrastlab.data.copies import without_copies
from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_parts, read_without_frames
from contrastlab.data.splits import as_classes, entropy, whole_state
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.classifiers import ProbeTask
from contrastlab.evaluation.encoding import SupportsEncode, encode_episodes
from contrastlab.evaluation.probes import fit_probes, score_predictions, standardised
from contrastlab.interface.model_files import load_world_model
from contrastlab.jobs.specs import CodeProbeSpec
from contrastlab.storage.scores import ProbeScore, write_probe_scores
from contrastlab.training.batches import FrameSampler

EPISODES_AT_ONCE = 250
# Fractions of the states taken from the training episodes, giving Anand et al.'s 70/10/20 split.
VALIDATION, TEST = 1 / 8, 1 / 4

Filter = Callable[[Iterator[Episodes]], Iterator[Episodes]]


class Encoded(NamedTuple):
    codes: Tensor
    """(observations, size)"""
    states: NDArray[np.uint8]
    digests: list[bytes]
    """A hash of each observation's pixels, to drop test states that occur in training."""
    per_episode: int


def probe_codes(
    spec: CodeProbeSpec, model: SupportsEncode, train: Path, test: Path, seed: int
) -> list[ProbeScore]:
    """The probe learns on the model's training episodes, and is scored on its test episodes."""
    training = _encoded(model, train, spec.settings.states)
    new = partial(
        without_copies, train=read_parts(train, EPISODES_AT_ONCE), fewest=spec.fewest or 0
    )
    testing = _encoded(model, test, TEST * spec.settings.states, new if spec.fewest else iter)
    task = _task(spec, training, testing)
    codes = torch.cat([training.codes, testing.codes])
    predict, _ = fit_probes(task, standardised(codes, training.codes), spec.settings.training, seed)
    return score_predictions(task, predict, codes)


def _encoded(model: SupportsEncode, path: Path, most: float, kept_of: Filter = iter) -> Encoded:
    """Encodes the first episodes, up to `most` observations in all, but at least two episodes."""
    per_episode = read_without_frames(path).steps + 1
    wanted = max(int(most // per_episode), 2)
    codes, states, digests = [], [], list[bytes]()
    for part in kept_of(read_parts(path, min(wanted, EPISODES_AT_ONCE))):
        codes.append(encode_episodes(model, part).flatten(0, 1).flatten(1))
        if (true := part.observation_states()) is None:
            raise ContrastlabError(f"{path.parent.name} has no true states to probe for")
        states.append(np.concatenate(true))
        frames = [hashlib.sha256(frame).digest() for frame in part.frames]
        stacks = np.concatenate(part.observation_frames())
        digests += [b"".join(frames[number] for number in stack) for stack in stacks]
        if len(digests) >= wanted * per_episode:
            break
    kept = slice(wanted * per_episode)
    return Encoded(torch.cat(codes)[kept], np.concatenate(states)[kept], digests[kept], per_episode)


def _task(spec: CodeProbeSpec, training: Encoded, testing: Encoded) -> ProbeTask:
    states = as_classes(np.concatenate([training.states, testing.states]))
    count = len(training.codes)
    entropy_threshold = spec.settings.min_entropy
    variables = [
        one
        for one in spec.variables or whole_state(None, states.shape[1])
        if entropy(states[:, one.address]) >= entropy_threshold
    ]
    if not any(variable.categories for variable in variables):
        raise ContrastlabError(
            f"no variable of {spec.train} has an entropy of at least {entropy_threshold:g} nats: "
            "lower probes.min_entropy"
        )
    seen = set(training.digests)
    new = [count + row for row, digest in enumerate(testing.digests) if digest not in seen]
    if not new:
        raise ContrastlabError(
            f"every observation of {spec.test} also occurs in training: lower probes.states"
        )
    episodes = count // training.per_episode
    validation_start = (episodes - max(int(VALIDATION * episodes), 1)) * training.per_episode
    rows = {
        "train": [*range(validation_start)],
        "validation": [*range(validation_start, count)],
        "test": new,
    }
    labels = torch.from_numpy(states[:, [one.address for one in variables]]).long()
    return ProbeTask(
        variables, labels, {split: FrameSampler.uniform(rows[split]) for split in rows}
    )


def write_code_probe(
    spec: CodeProbeSpec,
    model: Path,
    train: Path,
    test: Path,
    seed: int,
    device: torch.device,
    out: Path,
    custom: CustomFunction | None = None,
) -> None:
    """Job: probes one world model's frozen codes for the true state."""
    loaded = load_world_model(model, custom).to(device)
    write_probe_scores(out, probe_codes(spec, loaded, train, test, seed))
