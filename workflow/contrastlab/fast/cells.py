"""A two-layer extractor on distinct cells: convolution, batch norm, activation and convolution.

A cell has hundreds of hidden values, each used for a few multiplications, so memory sets the pace.
Only the first convolution's responses are stored, once for all passes. Each loop computes the rest
again, in the cache. Either the first convolution's stride is 1, or a patch is one window.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.fast import cell_loops
from contrastlab.fast.batch_norm import track
from contrastlab.fast.cell_loops import LANES, Changes, Layers
from contrastlab.fast.distinct import Array

if TYPE_CHECKING:
    from contrastlab.methods.cswm.networks import TwoLayerExtractor


def cell_logits(
    extractor: TwoLayerExtractor, patches: Array, cells: Array, counts: Array
) -> Tensor:
    """Returns (cells, passes, slots). `counts` (cells, passes) says how often a pass has a cell."""
    norm, second = extractor.norm, extractor.second
    shift: Tensor = norm.bias
    if not norm.training:  # responses lack the first bias, which only a batch's own mean cancels
        scale = norm.weight * (norm.get_buffer("running_var") + norm.eps).rsqrt()
        shift = torch.addcmul(shift, scale, extractor.first.get_parameter("bias"))
    kernels = _kernels_of(extractor.first.weight / 255, cells.shape[1])
    changes, slots = changes_of(patches, cells, kernels), len(second.weight)
    # The loops take three slots at a time.
    weight = _pad_channels(second.weight.permute(0, 2, 3, 1)).flatten(1)
    weight = nn.functional.pad(weight, (0, 0, 0, -slots % 3))
    gain, shift = _pad_channels(norm.weight), _pad_channels(shift)
    logits = _Cells.apply(kernels.flatten(1), gain, shift, weight, extractor, changes, counts)
    with_bias: Tensor = logits[..., :slots] + second.bias
    return with_bias


def pad_to_rgb(patches: Array) -> Array:
    """Adds blank channels, since changes have three at a time."""
    missing = -patches.shape[3] % 3
    return np.pad(patches, [(0, 0)] * 3 + [(0, missing)]) if missing else patches


def _pad_channels(tensor: Tensor) -> Tensor:
    """Adds blank channels to the last axis, since the loops take LANES at a time."""
    return nn.functional.pad(tensor, (0, -tensor.shape[-1] % LANES))


def _kernels_of(weight: Tensor, stack: int) -> Tensor:
    """Returns the taps for each frame's changes: (frame, colour, row, column, channel)."""
    kernels = _pad_channels(weight.permute(1, 2, 3, 0)).unflatten(0, (stack, -1))
    kernels = nn.functional.pad(kernels, [0] * 7 + [-kernels.shape[1] % 3])
    return torch.cat([kernels.sum(0, keepdim=True), kernels[1:]]).contiguous()


def changes_of(patches: Array, cells: Array, kernels: Tensor) -> Changes:
    """`cells` are (distinct cells, frames of a stack), and hold numbers of `patches`."""
    side, (colours, size, _, channels) = patches.shape[1], kernels.shape[1:]
    cell, trios = side - size + 1, colours // 3
    y, x, trio, row, column, lane = np.indices((side, side, trios, cell, cell, channels // LANES))
    reached = (y >= row) & (y - row < size) & (x >= column) & (x - column < size)
    positions = np.stack([row * cell + column, (3 * trio * size + y - row) * size + x - column], -1)
    pairs = (positions * channels + lane[..., None] * LANES)[reached].astype(np.uint32)
    pair_starts = np.cumsum([0, *reached.sum((3, 4, 5)).ravel()]).astype(np.uint64)
    pixels, starts = cell_loops.compare(patches.reshape(len(patches), -1), cells)
    return Changes(pixels, starts, pairs, pair_starts, size * size * channels)


class _Cells(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        kernels: Tensor,
        gain: Tensor,
        shift: Tensor,
        second: Tensor,
        extractor: TwoLayerExtractor,
        changes: Changes,
        counts: Array,
    ) -> Tensor:
        activation, norm, size = extractor.activation, extractor.norm, second.shape[1]
        if type(activation) not in (nn.ReLU, nn.LeakyReLU):
            raise TypeError("the extractor has another activation")
        slope = activation.negative_slope if isinstance(activation, nn.LeakyReLU) else 0
        table = kernels.new_empty(len(counts), size).numpy()
        sums = cell_loops.convolve(changes, kernels.detach().numpy(), counts * norm.training, table)
        values = torch.from_numpy(counts.sum(0))[:, None] * (size // len(gain))
        moments = torch.from_numpy(sums).unflatten(2, (-1, len(gain))).sum(2) / values[:, None]
        mean, variance = map(_pad_channels, _statistics(extractor, moments, values))
        inverse = (variance + norm.eps).rsqrt()
        affine = _per_value([mean, gain * inverse, shift.expand_as(mean)], size)
        layers = Layers(affine, table.dtype.type(slope), second.detach().contiguous().numpy())
        ctx.kept = table, counts, layers, changes, inverse, norm.training * gain * inverse / values
        ctx.shape = kernels.shape
        return torch.from_numpy(cell_loops.logits_of(table, counts, layers))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        table, counts, layers, changes, inverse, each = ctx.kept
        given = table, counts, layers, gradient.contiguous().numpy()
        sums = torch.from_numpy(cell_loops.parameter_gradients(*given)).to(gradient.dtype)
        plain, by_centred = sums[:, :2].unflatten(2, (-1, inverse.shape[1])).sum(2).unbind(1)
        # Through the statistics, every value also answers for its share of both sums.
        pull = _per_value([each * plain, each * by_centred * inverse.square()], table.shape[1])
        by_kernels = torch.zeros(ctx.shape, dtype=torch.float64)
        cell_loops.kernel_gradients(*given, pull, changes, by_kernels.numpy())
        totals = (by_centred * inverse).sum(0), plain.sum(0), sums[:, 2:].sum(0)
        return by_kernels.to(gradient.dtype), *totals, None, None, None


def _statistics(
    extractor: TwoLayerExtractor, moments: Tensor, values: Tensor
) -> tuple[Tensor, Tensor]:
    """Returns the mean and the variance: (passes, channels). A pass has so many `values`."""
    norm, bias = extractor.norm, extractor.first.get_parameter("bias")
    if not norm.training:
        mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
        return mean.expand(len(values), -1), variance.expand(len(values), -1)
    mean, square = moments[..., : len(bias)].unbind(1)
    mean, variance = mean.to(bias.dtype), (square - mean.square()).relu().to(bias.dtype)
    for one in range(len(values)):
        track(norm, mean[one] + bias, variance[one], int(values[one]))
    return mean, variance


def _per_value(per_channel: list[Tensor], size: int) -> Array:
    stacked = torch.stack(per_channel, 1).detach()
    return stacked.repeat(1, 1, size // stacked.shape[2]).numpy()
