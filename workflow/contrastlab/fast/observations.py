"""Runs a world model's networks on stored observations, by the plain path or a fast one.

Each class takes one Index per forward pass. Passes are kept apart because each has its own
batch-norm statistics. Results are concatenated, and the paths agree to rounding.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from contrastlab.config.sections import ComputeSettings, ExtractorName, Precision
from contrastlab.data.episodes import Episodes
from contrastlab.data.pixels import SMALL
from contrastlab.fast.cells import cell_logits, pad_to_rgb
from contrastlab.fast.check import fast_path_agrees
from contrastlab.fast.distinct import Distinct, distinct_rows, distinct_windows
from contrastlab.fast.mlp import fast_code, fast_transition
from contrastlab.fast.patch_index import PatchIndex, index_patches, patches_repeat
from contrastlab.fast.shared_maps import SharedMaps, gather_rows
from contrastlab.networks.architecture import GEOMETRIES
from contrastlab.networks.world_model import Transition, WorldModel
from contrastlab.training.batches import Index
from contrastlab.training.device import (
    CPU,
    autocast_convolutions,
    can_use_fast_path,
    place_data,
    take,
)

CHECKED_ROWS = 6


class DenseObservations:
    """The plain path: runs the networks on whole observations, as the paper describes."""

    def __init__(
        self, episodes: Episodes, device: torch.device, precision: Precision = "float32"
    ) -> None:
        self._frames = place_data(torch.from_numpy(episodes.frames), device)
        self._device, self._precision = device, precision
        self._frames_of = torch.from_numpy(episodes.observation_frames())

    def pixels(self, index: Index) -> Tensor:
        """Returns (..., channels, height, width), in [0, 1]."""
        rows = self._frames_of[index.episode, index.step]
        return take(self._frames, rows, self._device).flatten(-4, -3) / 255

    def codes(self, model: WorldModel, passes: Sequence[Index]) -> Tensor:
        return model.code(self.maps(model.extractor, passes))

    def predict(self, model: WorldModel, code: Tensor, action: Tensor) -> Tensor:
        return model.next_code(code, action)

    def maps(self, extractor: Any, passes: Sequence[Index]) -> Tensor:
        pixels = self.pixels(Index(*map(torch.cat, zip(*passes, strict=True))))
        with autocast_convolutions(self._precision, self._device):
            maps = list(map(extractor, pixels.split([len(index.step) for index in passes])))
        return torch.cat(maps).to(torch.get_default_dtype())


class FastObservations(ABC):
    @abstractmethod
    def _distinct_maps(self, extractor: Any, passes: Sequence[Index]) -> tuple[Tensor, Tensor]:
        """Returns the maps of distinct observations, and each observation's index there."""

    def codes(self, model: WorldModel, passes: Sequence[Index]) -> Tensor:
        maps, places = self._distinct_maps(model.extractor, passes)
        return fast_code(model, maps).index_select(0, places)

    def maps(self, extractor: Any, passes: Sequence[Index]) -> Tensor:
        maps, places = self._distinct_maps(extractor, passes)
        return maps.index_select(0, places)

    def predict(self, model: WorldModel, code: Tensor, action: Tensor) -> Tensor:
        if type(model.transition) is not Transition:
            return model.next_code(code, action)
        return fast_transition(model.transition, code, action)


class PatchObservations(FastObservations):
    """For a two-layer extractor: convolves each distinct patch once.

    A cell of a map depends only on one patch of the observation, 13x13 on Atari, and most
    patches of a batch are repeats.
    """

    def __init__(self, episodes: Episodes, index: PatchIndex) -> None:
        """The pixels of `episodes` are not read."""
        self._patches, self._ids = pad_to_rgb(index.patches), index.ids
        self._frames_of = torch.from_numpy(episodes.observation_frames())
        self.nbytes = index.patches.nbytes + index.ids.nbytes

    def _distinct_maps(self, extractor: Any, passes: Sequence[Index]) -> tuple[Tensor, Tensor]:
        frames = torch.cat([self._frames_of[index.episode, index.step] for index in passes])
        ids = self._ids[frames.numpy()]
        cells = distinct_rows(np.moveaxis(ids, 1, 3).reshape(-1, ids.shape[1]))
        of_pass = np.repeat(np.arange(len(passes)), [len(index.step) for index in passes])
        places = cells.places.reshape(len(ids), -1) * len(passes) + of_pass[:, None].astype(
            np.int32
        )
        counts = np.bincount(places.ravel(), minlength=len(cells.values) * len(passes))
        logits = cell_logits(
            extractor, self._patches, cells.values, counts.reshape(-1, len(passes))
        )
        observations = distinct_rows(places).padded()
        grids = observations.values.reshape(-1, *ids.shape[2:])
        maps = gather_rows(logits.flatten(0, 1).sigmoid(), grids)
        return maps.permute(0, 3, 1, 2), torch.from_numpy(observations.places)


class WindowObservations(FastObservations):
    """For the large extractor: each layer convolves its distinct windows once."""

    def __init__(self, episodes: Episodes) -> None:
        self._frames = episodes.frames
        self._frames_of = torch.from_numpy(episodes.observation_frames())

    def _distinct_maps(self, extractor: Any, passes: Sequence[Index]) -> tuple[Tensor, Tensor]:
        parts, places = list[Tensor](), []
        for index in passes:
            frames = self._frames[self._frames_of[index.episode, index.step].numpy()]
            observations = distinct_rows(frames.reshape(len(frames), -1).view(np.int32)).padded()
            logits = self._pixels(observations).through(extractor.layers)
            places.append(torch.from_numpy(observations.places) + sum(map(len, parts)))
            parts.append(logits._replace(vectors=logits.vectors.sigmoid()).dense().contiguous())
        return torch.cat(parts), torch.cat(places)

    def _pixels(self, observations: Distinct) -> SharedMaps:
        count, repeats = len(observations.values), observations.counts
        pixels = observations.values.view(np.uint8).reshape(count, -1, *SMALL)
        channels = pixels.shape[1]
        words = np.zeros((count, *SMALL, -(-channels // 4) * 4), np.uint8)  # 4 bytes to an int32
        words[..., :channels] = pixels.transpose(0, 2, 3, 1)
        grids, across = words.view(np.int32).reshape(count, SMALL[0], -1), words.shape[3] // 4
        colours = distinct_windows(grids, (1, across), (1, across), repeats)
        vectors = torch.from_numpy(colours.values.view(np.uint8)[:, :channels]) / 255
        return SharedMaps(vectors, colours.places, colours.counts, repeats)


Observations = DenseObservations | PatchObservations | WindowObservations
"""Each takes indices on the CPU."""


def choose_path(
    episodes: Episodes,
    arithmetic: ComputeSettings,
    device: torch.device,
    extractor: ExtractorName,
    index: PatchIndex | None = None,
) -> Observations:
    """Returns the fast path if it applies, or else the plain one. `index` may be a stored one."""
    fits = episodes.frames.shape[2:] == SMALL and can_use_fast_path(arithmetic, device)
    if fits and (index or arithmetic.compute == "patches" or patches_repeat(episodes.frames)):
        if extractor == "large":
            return WindowObservations(episodes)
        index = index or index_patches([episodes.frames], GEOMETRIES[extractor])
        return PatchObservations(episodes, index)
    return DenseObservations(episodes, device, arithmetic.precision)


def matches_plain_path(model: WorldModel, observations: Observations, episodes: Episodes) -> bool:
    """Returns whether `observations` computes what the model's own layers do.

    It is tried on `episodes`, which are the first of those that it was made from.
    """
    if isinstance(observations, DenseObservations):
        return True
    rows = torch.linspace(0, len(episodes) * (episodes.steps + 1) - 1, 2 * CHECKED_ROWS).long()
    passes = [Index.of_rows(part, episodes.steps + 1) for part in rows.chunk(2)]
    actions = model.architecture.trial_actions(len(rows))

    def outputs(path: Observations, model: WorldModel) -> Tensor:
        if not model.training:  # evaluation has a fast path for the extractor alone
            return path.maps(model.extractor, passes)
        codes = path.codes(model, passes)
        return torch.cat([codes, path.predict(model, codes, actions)])

    plain = DenseObservations(episodes, CPU)
    return fast_path_agrees(model, partial(outputs, plain), partial(outputs, observations))
