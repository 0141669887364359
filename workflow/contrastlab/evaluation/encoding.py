"""Encodes episodes and rolls out predictions, with any model that has `encode` and `predict`.

Equal inputs are computed once. A matrix product's rounding can depend on a row's position in the
batch, and that would break the exact ties on which the ranking protocols depend.
"""

from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.data.episodes import Episodes

ALL_PAIRS_UP_TO = 120  # codes, of which a sample would call a model collapsed by luck
BATCH = 128  # the large extractor then needs 0.1 GB
SAME_CODE_DISTANCE = 1e-3  # for scale, the hinge loss pushes negatives about 1 apart


class SupportsEncode(Protocol):
    def encode(self, observations: Tensor, /) -> Tensor:
        """Returns codes (batch, ...) of uint8 observations (batch, channels, height, width)."""


class SupportsPredict(SupportsEncode, Protocol):
    def predict(self, code: Tensor, action: Tensor, /) -> Tensor:
        """Returns the codes that follow `code` after the actions (batch,)."""


def encode_episodes(model: SupportsEncode, episodes: Episodes) -> Tensor:
    """Returns the code of every observation: (episodes, steps + 1, ...)."""
    unique_indices, inverse = episodes.distinct_observations()
    frames_of = episodes.observation_frames().reshape(-1, episodes.stack)[unique_indices]
    batches = (
        episodes.frames[frames_of[n : n + BATCH]] for n in range(0, len(unique_indices), BATCH)
    )
    codes = torch.cat([model.encode(torch.from_numpy(batch).flatten(1, 2)) for batch in batches])
    return torch.unflatten(codes[torch.from_numpy(inverse)], 0, (len(episodes), -1))


def roll_out(model: SupportsPredict, first: Tensor, actions: Tensor) -> Tensor:
    """Returns `first` and the prediction after each action: (episodes, steps + 1, ...)."""
    codes, history = [first], getattr(getattr(model, "architecture", None), "history", 1)
    for step in range(actions.shape[1]):
        code, action = codes[-1], actions[:, step]
        if history > 1:
            code, action = torch.stack(codes[-history:], 1), actions[:, : step + 1][:, -history:]
        keys = np.column_stack([one.reshape(len(one), -1).cpu().numpy() for one in (code, action)])
        _, unique_indices, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        batches = torch.from_numpy(unique_indices).split(BATCH)
        predicted = torch.cat([model.predict(code[rows], action[rows]) for rows in batches])
        codes.append(predicted[torch.from_numpy(inverse.reshape(-1))])
    return torch.stack(codes, 1)


def tied_pairs(
    codes: NDArray[np.floating],
    within: float = SAME_CODE_DISTANCE,
    observations: NDArray[np.intp] | None = None,
) -> float:
    """Returns the percentage of random pairs of codes that are `within` this distance.

    `observations` number the codes' inputs. A pair with the same input does not count as tied.
    """
    first = np.random.default_rng(0).permutation(len(codes))
    second = np.roll(first, 1)
    if observations is not None and len(codes) <= ALL_PAIRS_UP_TO:
        first, second = np.triu_indices(len(codes), 1)
    tied = np.linalg.norm(codes[first] - codes[second], axis=1) <= within
    if observations is not None:
        tied = tied[observations[first] != observations[second]]
    return 100 * float(tied.mean()) if len(tied) else 0
