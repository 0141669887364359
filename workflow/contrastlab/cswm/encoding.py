"""Encodes whole episodes with a trained model.

Equal inputs are computed once. A product's rounding can depend on a row's place in its batch,
and that would break the exact ties which the ranking protocols turn on.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.config.sections import EXACT
from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.observations import Observations, extracts_alike, prepare
from contrastlab.data.episodes import Episodes
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.training.batches import Index

BATCH = 128  # the large extractor then needs 0.1 GB


def encode_episodes(model: WorldModel, episodes: Episodes) -> Tensor:
    """As `encode`, by the faster path on the model's device."""
    device = next(model.parameters()).device
    observations = prepare(episodes, EXACT, device, model.architecture.extractor)
    with torch.no_grad():
        fits = extracts_alike(model.eval(), observations, episodes)
    return encode(model, observations if fits else DenseObservations(episodes, device), episodes)


@torch.no_grad()
def encode(model: WorldModel, observations: Observations, episodes: Episodes) -> Tensor:
    """The code of every observation, in evaluation mode: (episodes, steps + 1, slots, size)."""
    model.eval()
    numbers: dict[bytes, int] = {}
    ids = np.array([numbers.setdefault(f.tobytes(), len(numbers)) for f in episodes.frames])
    del numbers
    per_episode = episodes.steps + 1

    def codes(rows: Tensor) -> Tensor:
        batch = Index.of_rows(rows.to(observations.data_device), per_episode)
        return model.code(observations.maps(model.extractor, [batch]))

    keys = ids[episodes.observation_frames()].reshape(-1, episodes.stack)
    return torch.unflatten(once_per_key(keys, codes), 0, (-1, per_episode))


def once_per_key(keys: NDArray[np.number], compute: Callable[[Tensor], Tensor]) -> Tensor:
    """`compute` maps row numbers to results. It sees one row of each distinct key."""
    _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    results = torch.cat([compute(rows) for rows in torch.from_numpy(firsts).split(BATCH)])
    return results[torch.from_numpy(places.reshape(-1))]
