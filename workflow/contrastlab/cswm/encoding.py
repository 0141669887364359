"""Applies a trained model to whole episodes.

Equal inputs are computed once. A product's rounding can depend on a row's place in its batch,
and that would break the exact ties which the ranking protocols turn on.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from contrastlab.cswm.index import Index
from contrastlab.cswm.networks import WorldModel
from contrastlab.cswm.observations import Observations
from contrastlab.episodes.episodes import Episodes

BATCH = 512


@torch.no_grad()
def encode(model: WorldModel, observations: Observations, episodes: Episodes) -> Tensor:
    """The code of every observation, in evaluation mode: (episodes, steps + 1, slots, size)."""
    model.eval()
    numbers: dict[bytes, int] = {}
    ids = np.array([numbers.setdefault(f.tobytes(), len(numbers)) for f in episodes.frames])
    del numbers
    per_episode = episodes.steps + 1

    def codes(rows: Tensor) -> Tensor:
        return model.code(observations.maps(model.extractor, [Index.of_rows(rows, per_episode)]))

    keys = ids[episodes.observation_frames()].reshape(-1, episodes.stack)
    return torch.unflatten(_once_per_key(keys, codes), 0, (-1, per_episode))


@torch.no_grad()
def predict(model: WorldModel, first: Tensor, actions: Tensor) -> Tensor:
    """Roll first codes through actions (episodes, steps): (episodes, steps + 1, slots, size)."""
    model.eval()
    codes = [first]
    for action in actions.T:
        codes.append(_advance(model, codes[-1], action))
    return torch.stack(codes, 1)


def _advance(model: WorldModel, code: Tensor, action: Tensor) -> Tensor:
    keys = np.column_stack([code.flatten(1).cpu().numpy(), action.numpy()])
    return _once_per_key(
        keys, lambda rows: model.transition(code[rows], action[rows].to(code.device))
    )


def _once_per_key(keys: NDArray[np.number], compute: Callable[[Tensor], Tensor]) -> Tensor:
    """`compute` maps row numbers to results. It sees one row of each distinct key."""
    _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    results = torch.cat([compute(rows) for rows in torch.from_numpy(firsts).split(BATCH)])
    return results[torch.from_numpy(places.reshape(-1))]
