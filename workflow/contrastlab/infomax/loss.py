"""InfoNCE between an anchor's features and its views' local features (equation 6).

Equations 7 and 8 as printed take raw frames for negatives, and diverge: any mixed image can be
scored above any raw one. Here the negatives are the other anchors' views.
"""

import torch
from torch import Tensor, nn

from contrastlab.methods.infomax.encoder import FEATURES, Encoder


class InfoMax(nn.Module):
    """An encoder, with the heads that all positions share."""

    def __init__(self, encoder: Encoder, local_local: bool) -> None:
        super().__init__()
        size = encoder.local_size
        self.encoder, self.global_head = encoder, nn.Linear(FEATURES, size)
        self.local_head = nn.Linear(size, size) if local_local else None

    def forward(self, anchors: Tensor, views: Tensor) -> dict[str, Tensor]:
        """The terms GL and LL, for (batch, *frame) anchors and (views, batch, *frame) views."""
        # One pass, as views have most of their windows in common with the anchors.
        both = self.encoder.local(torch.cat([anchors, *views]))
        maps, keys = both.split([len(anchors), len(both) - len(anchors)])
        # (views, positions, batch, local size)
        keys = _by_position(keys).unflatten(1, views.shape[:2]).transpose(0, 1)
        terms = {"global_local": info_nce(self.global_head(self.encoder.upper(maps)), keys)}
        if self.local_head:
            terms["local_local"] = info_nce(self.local_head(_by_position(maps)), keys)
        return terms


def info_nce(queries: Tensor, keys: Tensor) -> Tensor:
    """The mean cross-entropy of finding key i for query i. Both are (..., batch, size)."""
    scores = queries @ keys.mT
    return -torch.log_softmax(scores, -1).diagonal(dim1=-2, dim2=-1).mean()


def _by_position(maps: Tensor) -> Tensor:
    """(batch, size, rows, columns) -> (positions, batch, size)"""
    return maps.flatten(2).permute(2, 0, 1)
