"""The benchmark's linear probe, on a world model's frozen codes."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.cswm.encoding import encode_episodes
from contrastlab.data.reader import read_parts, read_without_frames
from contrastlab.data.splits import entropy
from contrastlab.errors import ContrastlabError
from contrastlab.infomax.classifier import ProbeTask
from contrastlab.infomax.probe import probe
from contrastlab.infomax.scoring import score
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.settings.jobs import CodeProbeSpec
from contrastlab.storage.scores import ProbeScore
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
    job: CodeProbeSpec, model: WorldModel, train: Path, test: Path, seed: int
) -> list[ProbeScore]:
    """The probe learns on the model's training episodes, and is scored on its test episodes."""
    known = _encoded(model, train, job.settings.states)
    unseen = _encoded(model, test, TEST * job.settings.states)
    task = _task(job, known, unseen)
    codes = torch.cat([known.codes, unseen.codes])
    # Methods differ in the scale of their codes, and a probe at one rate would favour the larger.
    scaled = (codes - known.codes.mean(0)) / known.codes.std(0).clamp(min=SMALLEST_SPREAD)
    predict, _ = probe(task, scaled, job.settings.training, seed)
    return score(task, predict, codes)


def _encoded(model: WorldModel, path: Path, most: float) -> Encoded:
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


def _task(job: CodeProbeSpec, known: Encoded, unseen: Encoded) -> ProbeTask:
    states, count = np.concatenate([known.states, unseen.states]), len(known.codes)
    floor = job.settings.min_entropy
    variables = [one for one in job.variables if entropy(states[:, one.address]) >= floor]
    if not any(variable.categories for variable in variables):
        raise ContrastlabError(
            f"no variable of {job.train} has an entropy of {floor:g} nats: lower probes.min_entropy"
        )
    seen = set(known.digests)
    new = [count + row for row, digest in enumerate(unseen.digests) if digest not in seen]
    if not new:
        raise ContrastlabError(
            f"every observation of {job.test} also occurs in training: lower probes.states"
        )
    episodes = count // known.per_episode
    border = (episodes - max(int(VALIDATION * episodes), 1)) * known.per_episode
    rows = {"train": [*range(border)], "validation": [*range(border, count)], "test": new}
    labels = torch.from_numpy(states[:, [one.address for one in variables]]).long()
    return ProbeTask(variables, labels, {split: FramePool.uniform(rows[split]) for split in rows})
