"""Chooses how the extractor is run."""

import torch

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.geometry import GEOMETRIES
from contrastlab.cswm.patch_index import PatchIndex, index_patches, patches_repeat
from contrastlab.cswm.patches import PatchObservations
from contrastlab.cswm.windows import WindowObservations
from contrastlab.episodes.episodes import Episodes
from contrastlab.settings.jobs import ExtractorName
from contrastlab.settings.sections import Arithmetic
from contrastlab.training.placement import may_share

Observations = DenseObservations | PatchObservations | WindowObservations
"""Each takes indices on its `home` device."""


def prepare(
    episodes: Episodes,
    arithmetic: Arithmetic,
    device: torch.device,
    extractor: ExtractorName,
    index: PatchIndex | None = None,
) -> Observations:
    """`index` is that of these episodes, if it was stored."""
    if may_share(arithmetic, device) and (
        index or arithmetic.compute == "patches" or patches_repeat(episodes.frames)
    ):
        if extractor == "large":
            return WindowObservations(episodes)
        index = index or index_patches([episodes.frames], GEOMETRIES[extractor])
        return PatchObservations(episodes, index)
    return DenseObservations(episodes, device, arithmetic.precision)
