"""Predicts codes several steps ahead. As in encoding.py, equal inputs are computed once."""

import numpy as np
import torch
from torch import Tensor

from contrastlab.cswm.encoding import once_per_key
from contrastlab.methods.cswm.networks import WorldModel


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
    return once_per_key(
        keys, lambda rows: model.transition(code[rows], action[rows].to(code.device))
    )
