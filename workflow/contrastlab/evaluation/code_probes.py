"""The benchmark's linear probe, on a world model's frozen codes."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.data.reader import read_parts, read_without_frames
from contrastlab.data.splits import entropy
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.classifiers import ProbeTask
from contrastlab.evaluation.encoding import Encodes, encode_episodes
from contrastlab.evaluation.probe_scoring import score_predictions
from contrastlab.evaluation.probes import fit_probes
from contrastlab.jobs.specs import CodeProbeSpec
from contrastlab.methods.cswm.model_file import load_model
from contrastlab.storage.scores import ProbeScore, write_probe_scores
from contrastlab.training.batches import FramePool

EPISODES_AT_ONCE = 250
# The benchmark's shares are 70, 10 and 20.
VALIDATION, TEST = 1 / 8, 1 / 4
SMALLEST_SPREAD = 1e-6


class Encoded(NamedTuple):
    codes: Tensor
    """(observations, size)"""
    states: NDArray[np.uint8]
    digests: list[bytes]
    """Of each observation's pixels."""
    per_episode: int


def probe_codes(
    spec: CodeProbeSpec, model: Encodes, train: Path, test: Path, seed: int
) -> list[ProbeScore]:
    """The probe learns on the model's training episodes, and is scored on its test episodes."""
    training = _encoded(model, train, spec.settings.states)
    testing = _encoded(model, test, TEST * spec.settings.states)
    task = _task(spec, training, testing)
    codes = torch.cat([training.codes, testing.codes])
    # Methods differ in the scale of their codes, and a probe at one rate would favour the larger.
    scaled = (codes - training.codes.mean(0)) / training.codes.std(0).clamp(min=SMALLEST_SPREAD)
    predict, _ = fit_probes(task, scaled, spec.settings.training, seed)
    return score_predictions(task, predict, codes)


def _encoded(model: Encodes, path: Path, most: float) -> Encoded:
    """The first episodes, as many as have `most` observations, and at least two."""
    per_episode = read_without_frames(path).steps + 1
    wanted = max(int(most // per_episode), 2)
    codes, states, digests = [], [], list[bytes]()
    for part in read_parts(path, min(wanted, EPISODES_AT_ONCE)):
        codes.append(encode_episodes(model, part).flatten(0, 1).flatten(1))
        true = part.observation_states()
        assert true is not None
        states.append(np.concatenate(true))
        frames = [hashlib.sha256(frame).digest() for frame in part.frames]
        stacks = np.concatenate(part.observation_frames())
        digests += [b"".join(frames[number] for number in stack) for stack in stacks]
        if len(digests) >= wanted * per_episode:
            break
    kept = slice(wanted * per_episode)
    return Encoded(torch.cat(codes)[kept], np.concatenate(states)[kept], digests[kept], per_episode)


def _task(spec: CodeProbeSpec, training: Encoded, testing: Encoded) -> ProbeTask:
    states, count = np.concatenate([training.states, testing.states]), len(training.codes)
    floor = spec.settings.min_entropy
    variables = [one for one in spec.variables if entropy(states[:, one.address]) >= floor]
    if not any(variable.categories for variable in variables):
        raise ContrastlabError(
            f"no variable of {spec.train} has an entropy of {floor:g} nats: "
            "lower probes.min_entropy"
        )
    seen = set(training.digests)
    new = [count + row for row, digest in enumerate(testing.digests) if digest not in seen]
    if not new:
        raise ContrastlabError(
            f"every observation of {spec.test} also occurs in training: lower probes.states"
        )
    episodes = count // training.per_episode
    border = (episodes - max(int(VALIDATION * episodes), 1)) * training.per_episode
    rows = {"train": [*range(border)], "validation": [*range(border, count)], "test": new}
    labels = torch.from_numpy(states[:, [one.address for one in variables]]).long()
    return ProbeTask(variables, labels, {split: FramePool.uniform(rows[split]) for split in rows})


def write_code_probe(
    spec: CodeProbeSpec,
    model: Path,
    train: Path,
    test: Path,
    seed: int,
    device: torch.device,
    out: Path,
) -> None:
    """Job: probes one world model's frozen codes for the true state."""
    write_probe_scores(out, probe_codes(spec, load_model(model).to(device), train, test, seed))
