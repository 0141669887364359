"""The fast way to run a two-layer extractor: convolve each distinct patch once.

A cell of a map depends only on a patch of the padded observation, 13x13 on Atari, and most patches
of a batch are repeats. The result equals that of dense.py, to rounding.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.grad import conv2d_weight

from contrastlab.cswm import shortcuts
from contrastlab.cswm.cells import cell_logits
from contrastlab.cswm.extractors import Extractor, TwoLayerExtractor
from contrastlab.cswm.index import Index
from contrastlab.cswm.networks import WorldModel
from contrastlab.cswm.patch_index import PatchIndex
from contrastlab.episodes.episodes import Episodes
from contrastlab.sharing.compiled import Array
from contrastlab.sharing.distinct import distinct_rows
from contrastlab.sharing.maps import spread

PATCHES_AT_ONCE = 256  # whose pixels and responses then stay in the cache


class PatchObservations:
    home = torch.device("cpu")

    def __init__(self, episodes: Episodes, index: PatchIndex) -> None:
        """The pixels of `episodes` are not read."""
        self._patches, self._ids = torch.from_numpy(index.patches), index.ids
        self._frames_of = torch.from_numpy(episodes.observation_frames())

    def codes(self, model: WorldModel, passes: Sequence[Index]) -> Tensor:
        maps, places = self._distinct_maps(model.extractor, passes)
        return shortcuts.code(model, maps).index_select(0, places)

    def maps(self, extractor: Extractor, passes: Sequence[Index]) -> Tensor:
        """The maps of all passes, end to end. Each pass has its own batch-norm statistics."""
        maps, places = self._distinct_maps(extractor, passes)
        return maps.index_select(0, places)

    def _distinct_maps(
        self, extractor: Extractor, passes: Sequence[Index]
    ) -> tuple[Tensor, Tensor]:
        """The maps of each pass's distinct observations, and which one each observation has."""
        assert isinstance(extractor, TwoLayerExtractor)
        frames = torch.cat([self._frames_of[index.episode, index.step] for index in passes])
        ids = self._ids[frames.numpy()]
        # The first convolution is linear, so it splits into a sum over the stacked frames, whose
        # patches repeat more than their pairs do.
        wanted, parts = list[Array](), []
        for position in range(ids.shape[1]):
            found = distinct_rows(ids[:, position].reshape(-1, 1))
            parts.append(found.places + sum(map(len, wanted)))
            wanted.append(found.values[:, 0])
        first, count = extractor.first, ids[0, 0].size
        responses = _Responses.apply(first.weight / 255, first.stride, self._patches, wanted)

        ends = np.cumsum([len(index.step) * count for index in passes])
        cells = [distinct_rows(rows) for rows in np.split(np.stack(parts, 1), ends[:-1])]
        maps, places = list[Tensor](), []
        for of_pass, logits in zip(cells, cell_logits(extractor, responses, cells), strict=True):
            observations = distinct_rows(of_pass.places.reshape(-1, count))
            places.append(observations.places + sum(map(len, maps)))
            maps.append(spread(logits.sigmoid(), observations.values.reshape(-1, *ids.shape[2:])))
        return torch.cat(maps).permute(0, 3, 1, 2), torch.from_numpy(np.concatenate(places))


class _Responses(torch.autograd.Function):
    """Convolves the patches `wanted` at each place in the stack: (all of them, values)."""

    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, stride: tuple[int, int], patches: Tensor, wanted: list[Array]
    ) -> Tensor:
        kernels = [part.contiguous() for part in weight.chunk(len(wanted), dim=1)]
        side = (patches.shape[2] - weight.shape[2]) // stride[0] + 1
        responses = weight.new_empty(sum(map(len, wanted)), len(weight), side, side)
        ctx.given = kernels[0].shape, responses.shape, stride, patches, wanted
        for position, numbers, rows in _in_parts(wanted, responses):
            pixels = patches.index_select(0, numbers).to(weight.dtype)
            rows.copy_(torch.nn.functional.conv2d(pixels, kernels[position], stride=stride))
        return responses.flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        kernel, shape, stride, patches, wanted = ctx.given
        totals = gradient.new_zeros(len(wanted), *kernel)
        for position, numbers, rows in _in_parts(wanted, gradient.view(shape)):
            pixels = patches.index_select(0, numbers).to(gradient.dtype)
            totals[position] += conv2d_weight(pixels, kernel, rows, stride)
        return torch.cat(list(totals), 1), None, None, None


def _in_parts(wanted: list[Array], responses: Tensor) -> list[tuple[int, Tensor, Tensor]]:
    """A place in the stack, some of its patches' numbers, and their rows of `responses`."""
    parts = [
        (position, numbers)
        for position, ids in enumerate(wanted)
        for numbers in torch.from_numpy(ids).split(PATCHES_AT_ONCE)
    ]
    rows = responses.split([len(numbers) for _, numbers in parts])
    return [(*part, rows_of_part) for part, rows_of_part in zip(parts, rows, strict=True)]
