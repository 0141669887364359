"""A two-layer extractor on distinct cells: convolution, batch norm, activation and convolution.

A cell has hundreds of hidden values, each used for a few multiplications, so memory sets the pace.
Only the first convolution's responses are stored, once for all passes. Each loop computes the rest
again, in the cache. Either the first convolution's stride is 1, or a patch is one window.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.fast import cell_loops
from contrastlab.fast.batch_norm import track
from contrastlab.fast.cell_loops import LANES, Changes, Layers, Reach
from contrastlab.fast.distinct import Array
from contrastlab.networks.world_model import TwoLayerExtractor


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
    changes = [changes_of(patches, of_frame) for of_frame in cells.T]
    convolution, slots = (changes, _reach(patches.shape[1], kernels)), len(second.weight)
    weight = _in_groups(second.weight.permute(0, 2, 3, 1)).flatten(1)
    weight = nn.functional.pad(weight, (0, 0, 0, -slots % 3))  # the loops take three at a time
    gain, shift = _pad_channels(norm.weight), _pad_channels(shift)
    logits = _Cells.apply(kernels.flatten(2), gain, shift, weight, extractor, convolution, counts)
    with_bias: Tensor = logits[..., :slots] + second.bias
    return with_bias


def pad_to_rgb(patches: Array) -> Array:
    """Adds blank channels, since changes have three at a time."""
    missing = -patches.shape[3] % 3
    return np.pad(patches, [(0, 0)] * 3 + [(0, missing)]) if missing else patches


def _pad_channels(tensor: Tensor) -> Tensor:
    """Adds blank channels to the last axis, since the loops take LANES at a time."""
    return nn.functional.pad(tensor, (0, -tensor.shape[-1] % LANES))


def _in_groups(tensor: Tensor) -> Tensor:
    """(n, ..., channels) -> (n, groups, ..., LANES)"""
    return torch.unflatten(_pad_channels(tensor), -1, (-1, LANES)).movedim(-2, 1)


def _kernels_of(weight: Tensor, stack: int) -> Tensor:
    """Returns the taps: (stacked frame, group, colour, row, column, lane)."""
    kernels = weight.permute(1, 2, 3, 0).unflatten(0, (stack, -1))
    return _in_groups(nn.functional.pad(kernels, [0] * 7 + [-kernels.shape[1] % 3])).contiguous()


def _reach(side: int, kernels: Tensor) -> Reach:
    colours, size = kernels.shape[2:4]
    cell = side - size + 1
    y, x, trio, row, column = np.indices((side, side, colours // 3, cell, cell))
    reached = (y >= row) & (y - row < size) & (x >= column) & (x - column < size)
    positions = np.stack([row * cell + column, (3 * trio * size + y - row) * size + x - column], -1)
    starts = np.cumsum([0, *reached.sum((3, 4)).ravel()]).astype(np.uint64)
    return Reach((positions * LANES)[reached].astype(np.uint32), starts, size * size * LANES)


def changes_of(patches: Array, of_cells: Array) -> Changes:
    """`of_cells` has each cell's patch in one stacked frame. Close numbers mean similar patches."""
    cells = np.argsort(of_cells)
    starts = np.flatnonzero(np.diff(of_cells[cells], prepend=-1, append=-1))
    found = cell_loops.compare(patches.reshape(len(patches), -1), of_cells[cells[starts[:-1]]])
    return Changes(*found, cells, starts)


def _responses(kernels: Tensor, changes: list[Changes], reach: Reach, size: int) -> Array:
    table = kernels.new_empty(len(changes[0].cells), size).numpy()
    for frame, taps in enumerate(kernels.detach().numpy()):
        cell_loops.convolve(changes[frame], reach, taps, table, frame > 0)
    return table


class _Cells(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        kernels: Tensor,
        gain: Tensor,
        shift: Tensor,
        second: Tensor,
        extractor: TwoLayerExtractor,
        convolution: tuple[list[Changes], Reach],
        counts: Array,
    ) -> Tensor:
        activation, norm, size = extractor.activation, extractor.norm, second.shape[1]
        if type(activation) not in (nn.ReLU, nn.LeakyReLU):
            raise TypeError("the extractor has another activation")
        slope = activation.negative_slope if isinstance(activation, nn.LeakyReLU) else 0
        table = _responses(kernels, *convolution, size)
        sums = torch.from_numpy(cell_loops.moments_of(table, counts * norm.training))
        values = torch.from_numpy(counts.sum(0))[:, None] * (size // len(gain))
        moments = _per_channel(sums, len(gain)) / values[:, None]
        mean, variance = map(_pad_channels, _statistics(extractor, moments, values))
        inverse = (variance + norm.eps).rsqrt()
        affine = _per_value([mean, gain * inverse, shift.expand_as(mean)], size)
        layers = Layers(affine, table.dtype.type(slope), second.detach().contiguous().numpy())
        ctx.kept = counts, layers, inverse, norm.training * gain * inverse / values
        ctx.table, ctx.convolution = table, (kernels.detach(), *convolution, size)
        return torch.from_numpy(cell_loops.logits_of(table, counts, layers))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (counts, layers, inverse, each), (kernels, changes, reach, _) = ctx.kept, ctx.convolution
        # The table is overwritten below, so a second backward pass computes it again.
        table, ctx.table = _responses(*ctx.convolution) if ctx.table is None else ctx.table, None
        given = table, counts, layers, gradient.contiguous().numpy()
        sums = torch.from_numpy(cell_loops.parameter_gradients(*given)).to(gradient.dtype)
        plain, by_centred = _per_channel(sums[:, :2], inverse.shape[1]).unbind(1)
        # Through the statistics, every value also answers for its share of both sums.
        pull = _per_value([each * plain, each * by_centred * inverse.square()], table.shape[1])
        cell_loops.replace_by_gradients(*given, pull)
        by_kernels = torch.zeros(kernels.shape, dtype=torch.float64)
        for of_frame, by_taps in zip(changes, by_kernels.numpy(), strict=True):
            cell_loops.kernel_gradients(of_frame, reach, table, by_taps)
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
    groups = torch.unflatten(torch.stack(per_channel, 1).detach(), 2, (-1, 1, LANES))
    return groups.repeat(1, 1, 1, size // per_channel[0].shape[1], 1).flatten(2).numpy()


def _per_channel(per_value: Tensor, channels: int) -> Tensor:
    return torch.unflatten(per_value, 2, (channels // LANES, -1, LANES)).sum(3).flatten(2)
