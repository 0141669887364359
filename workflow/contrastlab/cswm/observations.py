"""Chooses how the extractor is run."""

import torch
from torch import Tensor

from contrastlab.config.sections import Arithmetic
from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.patches import PatchObservations
from contrastlab.cswm.windows import WindowObservations
from contrastlab.data.episodes import Episodes
from contrastlab.fast import mlp as shortcuts
from contrastlab.fast.check import fast_path_agrees
from contrastlab.fast.patch_index import GEOMETRIES, PatchIndex, index_patches, patches_repeat
from contrastlab.methods.cswm.networks import Architecture, WorldModel
from contrastlab.settings.jobs import ExtractorName, WorldModelSpec
from contrastlab.training.batches import Index
from contrastlab.training.device import can_use_fast_path

Observations = DenseObservations | PatchObservations | WindowObservations
"""Each takes indices on its `data_device` device."""
CHECKED_ROWS = 6


def prepare(
    episodes: Episodes,
    arithmetic: Arithmetic,
    device: torch.device,
    extractor: ExtractorName,
    index: PatchIndex | None = None,
) -> Observations:
    """`index` is that of these episodes, if it was stored."""
    if can_use_fast_path(arithmetic, device) and (
        index or arithmetic.compute == "patches" or patches_repeat(episodes.frames)
    ):
        if extractor == "large":
            return WindowObservations(episodes)
        index = index or index_patches([episodes.frames], GEOMETRIES[extractor])
        return PatchObservations(episodes, index)
    return DenseObservations(episodes, device, arithmetic.precision)


def training_observations(
    job: WorldModelSpec, episodes: Episodes, device: torch.device
) -> Observations:
    """As `prepare`, but plain if the fast path does not fit the job's networks."""
    observations = prepare(episodes, job.arithmetic, device, job.extractor)
    fits = trains_alike(job, observations, episodes)
    return observations if fits else DenseObservations(episodes, device)


def trains_alike(job: WorldModelSpec, observations: Observations, first: Episodes) -> bool:
    """Whether a step on `observations` is the plain one, on the `first` of their episodes."""
    if isinstance(observations, DenseObservations):
        return True
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = WorldModel(Architecture.of(job, first))
    batch, dense = _spread(first, first.steps), DenseObservations(first, observations.data_device)
    passes = [batch, batch.following()]
    actions = torch.arange(2 * CHECKED_ROWS) % first.action_count

    def plain(model: WorldModel) -> Tensor:
        codes = dense.codes(model, passes)
        return torch.cat([codes, model.transition(codes, actions)])

    def fast(model: WorldModel) -> Tensor:
        codes = observations.codes(model, passes)
        return torch.cat([codes, shortcuts.predict(model.transition, codes, actions)])

    return fast_path_agrees(model, plain, fast)


def extracts_alike(model: WorldModel, observations: Observations, episodes: Episodes) -> bool:
    """Whether the extractor gives the plain maps on `observations`."""
    if isinstance(observations, DenseObservations):
        return True
    passes = [_spread(episodes, episodes.steps + 1)]
    dense = DenseObservations(episodes, observations.data_device)
    return fast_path_agrees(
        model.extractor, lambda e: dense.maps(e, passes), lambda e: observations.maps(e, passes)
    )


def _spread(episodes: Episodes, per_episode: int) -> Index:
    rows = torch.linspace(0, len(episodes) * per_episode - 1, CHECKED_ROWS)
    return Index.of_rows(rows.long(), per_episode)
