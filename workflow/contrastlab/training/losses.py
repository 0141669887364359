"""Losses that several methods share."""

import torch
from torch import Tensor


def info_nce(queries: Tensor, keys: Tensor) -> Tensor:
    """Returns the mean cross-entropy of finding key i for query i. Both are (..., batch, size)."""
    scores = queries @ keys.mT
    return -torch.log_softmax(scores, -1).diagonal(dim1=-2, dim2=-1).mean()
