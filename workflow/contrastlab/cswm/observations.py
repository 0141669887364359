"""Chooses between the two ways to run the extractor."""

import torch

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.patches import PatchObservations
from contrastlab.episodes.episodes import Episodes
from contrastlab.settings.schema import Compute

Observations = DenseObservations | PatchObservations


def resolve_compute(compute: Compute, device: torch.device) -> Compute:
    """Finding a batch's distinct patches makes a GPU wait, so `auto` is dense there."""
    if compute != "auto":
        return compute
    return "patches" if device.type == "cpu" else "dense"


def prepare(episodes: Episodes, compute: Compute, device: torch.device) -> Observations:
    kind = PatchObservations if resolve_compute(compute, device) == "patches" else DenseObservations
    return kind(episodes, device)
