"""Chooses between the two ways to run the extractor."""

import torch

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.extractors import GEOMETRIES
from contrastlab.cswm.patches import PatchObservations
from contrastlab.episodes.episodes import Episodes
from contrastlab.settings.jobs import ExtractorName
from contrastlab.settings.sections import Compute

Observations = DenseObservations | PatchObservations


def resolve_compute(compute: Compute, device: torch.device, extractor: ExtractorName) -> Compute:
    """Finding a batch's distinct patches makes a GPU wait, so `auto` is dense there."""
    if extractor not in GEOMETRIES:  # the large extractor has no patch path
        return "dense"
    if compute != "auto":
        return compute
    return "patches" if device.type == "cpu" else "dense"


def prepare(
    episodes: Episodes, compute: Compute, device: torch.device, extractor: ExtractorName
) -> Observations:
    if resolve_compute(compute, device, extractor) == "patches":
        return PatchObservations(episodes, device, extractor)
    return DenseObservations(episodes, device)
