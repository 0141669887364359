"""The fast way to run the extractor: convolve each distinct patch once.

A cell of a map depends only on a patch of the padded observation, 13x13 on Atari, and most patches
of a batch are repeats. The result equals that of dense.py, to rounding.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from contrastlab.cswm.extractors import GEOMETRIES, MAP_SIZES, Extractor, TwoLayerExtractor
from contrastlab.cswm.index import Index
from contrastlab.cswm.patch_index import index_patches
from contrastlab.episodes.episodes import Episodes
from contrastlab.settings.jobs import ExtractorName


class PatchObservations:
    def __init__(self, episodes: Episodes, device: torch.device, extractor: ExtractorName) -> None:
        index = index_patches(episodes.frames, GEOMETRIES[extractor])
        self._side = MAP_SIZES[extractor]
        self._patches = torch.from_numpy(index.patches).to(device)
        self._ids = torch.from_numpy(index.ids).to(device)
        self._frames_of = torch.from_numpy(episodes.observation_frames())

    def maps(self, extractor: Extractor, passes: Sequence[Index]) -> Tensor:
        """The maps of all passes, end to end. Each pass has its own batch-norm statistics."""
        assert isinstance(extractor, TwoLayerExtractor)
        frames = torch.cat([self._frames_of[index.episode, index.step] for index in passes])
        responses, parts = self._convolve(extractor.first, self._ids[frames.to(self._ids.device)])
        # Responses are (row, column, channel), so the second convolution is one product.
        second = extractor.second.weight.permute(0, 2, 3, 1).flatten(1)

        maps = []
        for parts_of_pass in parts.split([len(index.step) * self._side**2 for index in passes]):
            distinct, places, counts = _distinct_rows(parts_of_pass, len(responses))
            hidden = nn.functional.embedding_bag(distinct, responses, mode="sum")
            hidden = _normalise(hidden, counts, extractor.first, extractor.norm)
            cells = nn.functional.linear(
                extractor.activation(hidden), second, extractor.second.bias
            )
            maps.append(cells.sigmoid().index_select(0, places))
        return torch.cat(maps).view(len(frames), self._side, self._side, -1).permute(0, 3, 1, 2)

    def _convolve(self, first: nn.Conv2d, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The first convolution, less its bias, for patch ids (batch, stack, cells).

        It is linear, so it splits into a sum over the stacked frames, whose patches repeat more
        than their pairs do. Returns the responses (patches, area * channels) and, for every
        cell, the rows of them to add up (batch * cells, stack).
        """
        responses, parts = list[Tensor](), []
        for position, weight in enumerate(first.weight.chunk(ids.shape[1], dim=1)):
            distinct, places = ids[:, position].flatten().unique(return_inverse=True)
            pixels = self._patches.index_select(0, distinct).permute(0, 3, 1, 2) / 255
            parts.append(places + sum(map(len, responses)))
            response = nn.functional.conv2d(pixels, weight, stride=first.stride)
            responses.append(response.permute(0, 2, 3, 1).flatten(1))
        return torch.cat(responses), torch.stack(parts, 1)


def _distinct_rows(rows: Tensor, bound: int) -> tuple[Tensor, Tensor, Tensor]:
    """As `rows.unique(dim=0)` with inverse and counts, which is far slower. Values are < bound."""
    places = torch.zeros_like(rows[:, 0])
    for column in rows.T:
        _, places, counts = (places * bound + column).unique(
            return_inverse=True, return_counts=True
        )
    return rows.new_empty(len(counts), rows.shape[1]).index_put_((places,), rows), places, counts


def _normalise(hidden: Tensor, counts: Tensor, first: nn.Conv2d, norm: nn.BatchNorm2d) -> Tensor:
    """Add the convolution's bias and apply batch norm, as if each row stood `counts` times."""
    bias = first.get_parameter("bias")
    running_mean, running_var = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    area = hidden.shape[1] // len(bias)

    if norm.training:
        shares = counts / counts.sum()
        mean = (shares @ hidden).view(area, -1).mean(0)
        centred = hidden - mean.repeat(area)
        variance = (shares @ centred.square()).view(area, -1).mean(0)
        with torch.no_grad():
            assert norm.momentum is not None
            values = counts.sum() * area
            running_mean.lerp_(mean + bias, norm.momentum)
            running_var.lerp_(variance * values / (values - 1), norm.momentum)
            norm.get_buffer("num_batches_tracked").add_(1)
    else:
        centred, variance = hidden + (bias - running_mean).repeat(area), running_var
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return torch.addcmul(norm.bias.repeat(area), centred, scale.repeat(area))
