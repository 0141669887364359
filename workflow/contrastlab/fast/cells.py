"""The rest of a two-layer extractor, on distinct cells: batch norm, activation, second convolution.

A cell's hidden values are the sum of its frames' responses, hundreds of numbers that are used for
a few multiplications each. Storing them would cost more than the arithmetic, so each loop below
adds them up again, in the cache. Arrays of one row are laid out as (position, channel).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.fast.batch_norm import track
from contrastlab.fast.distinct import Array, Distinct, compiled

if TYPE_CHECKING:
    from contrastlab.methods.cswm.networks import TwoLayerExtractor


def cell_logits(
    extractor: TwoLayerExtractor, responses: Tensor, passes: Sequence[Distinct]
) -> tuple[Tensor, ...]:
    """Returns (distinct cells, slots) for each pass. A cell is a sum of rows of `responses`."""
    norm, second = extractor.norm, extractor.second
    shift: Tensor = norm.bias
    if not norm.training:  # responses lack the first bias, which only a batch's own mean cancels
        scale = norm.weight * (norm.get_buffer("running_var") + norm.eps).rsqrt()
        shift = torch.addcmul(shift, scale, extractor.first.get_parameter("bias"))
    weight = second.weight.permute(0, 2, 3, 1).contiguous()
    parts = _Cells.apply(responses, norm.weight, shift, weight, extractor, passes)
    return tuple(part + second.bias for part in parts)


class _Cells(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        responses: Tensor,
        gain: Tensor,
        shift: Tensor,
        second: Tensor,
        extractor: TwoLayerExtractor,
        passes: Sequence[Distinct],
    ) -> tuple[Tensor, ...]:
        table, area = responses.detach().numpy(), second.shape[1:3].numel()
        activation, norm = extractor.activation, extractor.norm
        if type(activation) not in (nn.ReLU, nn.LeakyReLU):
            raise TypeError("the extractor has another activation")
        slope = activation.negative_slope if isinstance(activation, nn.LeakyReLU) else 0
        ctx.save_for_backward(responses, gain)
        ctx.shape, ctx.training, ctx.passes, logits = second.shape, norm.training, [], []
        for cells in passes:
            mean, variance = _statistics(extractor, table, cells)
            inverse = (variance + norm.eps).rsqrt()
            affine = _per_value([mean, gain * inverse, shift], area)
            layers = (affine, table.dtype.type(slope), second.detach().flatten(1).numpy())
            ctx.passes.append((cells, inverse, layers))
            logits.append(torch.from_numpy(_forward(table, cells.values, *layers)))
        return tuple(logits)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        responses, gain = ctx.saved_tensors
        table, area = responses.detach().numpy(), ctx.shape[1:3].numel()
        by_responses, by_gain, by_shift, by_second = torch.zeros_like(responses), [], [], []
        for kept, gradient in zip(ctx.passes, gradients, strict=True):
            cells, inverse, (affine, slope, second) = kept
            given = (table, cells.values, affine, slope, second, gradient.contiguous().numpy())
            sums = torch.from_numpy(_parameter_gradients(*given)).to(gain.dtype)
            plain, by_centred = sums[:2].unflatten(1, (area, -1)).sum(1)
            by_shift.append(plain)
            by_gain.append(by_centred * inverse)
            by_second.append(sums[2:].view(ctx.shape))
            # Through the statistics, every value also answers for its share of both sums.
            each = ctx.training * gain * inverse / (int(cells.counts.sum()) * area)
            pull = _per_value([each * plain, each * by_centred * inverse.square()], area)
            _add_response_gradients(*given, cells.counts, pull, by_responses.numpy())
        totals = (torch.stack(parts).sum(0) for parts in (by_gain, by_shift, by_second))
        return by_responses, *totals, None, None


def _statistics(
    extractor: TwoLayerExtractor, table: Array, cells: Distinct
) -> tuple[Tensor, Tensor]:
    """Returns each channel's mean and variance."""
    norm, bias = extractor.norm, extractor.first.get_parameter("bias")
    if not norm.training:
        return norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    sums = torch.from_numpy(_moments(table, cells.values, cells.counts)).view(2, -1, len(bias))
    values = int(cells.counts.sum()) * sums.shape[1]
    mean, square = sums.sum(1) / values
    mean, variance = mean.to(bias.dtype), (square - mean.square()).relu().to(bias.dtype)
    track(norm, mean + bias, variance, values)
    return mean, variance


def _per_value(per_channel: list[Tensor], area: int) -> Array:
    return torch.stack(per_channel).detach().repeat(1, area).numpy()


@compiled
def _load(table: Array, parts: Array, origin: Array, centred: Array) -> None:
    """Writes a cell's hidden values, minus `origin`, into `centred`."""
    first, last = table[parts[0]], table[parts[-1]]
    if len(parts) == 1:
        for i in range(len(centred)):
            centred[i] = first[i] - origin[i]
        return
    for i in range(len(centred)):
        centred[i] = first[i] + last[i] - origin[i]
    for part in parts[1:-1]:
        centred += table[part]


@compiled
def _moments(table: Array, cells: Array, counts: Array) -> Array:
    """Sums of the values and their squares, in float64, as the variance is their difference."""
    sums, zeros = np.zeros((2, table.shape[1])), np.zeros_like(table[0])
    hidden = np.empty_like(zeros)
    for cell in range(len(cells)):
        _load(table, cells[cell], zeros, hidden)
        count = np.float64(counts[cell])
        for i in range(len(hidden)):
            sums[0, i] += count * hidden[i]
            sums[1, i] += count * hidden[i] * hidden[i]
    return sums


@compiled
def _activate(centred: Array, affine: Array, slope: float, active: Array) -> None:
    for i in range(len(active)):
        value = centred[i] * affine[1, i] + affine[2, i]
        active[i] = value if value > 0 else value * slope


@compiled
def _forward(table: Array, cells: Array, affine: Array, slope: float, second: Array) -> Array:
    """Returns the cells' logits. The rows of `affine` are the mean, the scale and the shift."""
    logits = np.empty((len(cells), len(second)), table.dtype)
    centred, active = np.empty_like(table[0]), np.empty_like(table[0])
    for cell in range(len(cells)):
        _load(table, cells[cell], affine[0], centred)
        _activate(centred, affine, slope, active)
        for slot in range(len(second)):
            total = table.dtype.type(0)
            for i in range(len(active)):
                total += active[i] * second[slot, i]
            logits[cell, slot] = total
    return logits


@compiled
def _pull_back(gradient: Array, second: Array, active: Array, slope: float, inner: Array) -> None:
    """Backpropagates from a cell's logits to the input of the activation."""
    factor = gradient[0]
    for i in range(len(inner)):
        inner[i] = factor * second[0, i]
    for slot in range(1, len(second)):
        factor = gradient[slot]
        for i in range(len(inner)):
            inner[i] += factor * second[slot, i]
    for i in range(len(inner)):
        inner[i] = inner[i] if active[i] > 0 else inner[i] * slope


@compiled
def _parameter_gradients(
    table: Array, cells: Array, affine: Array, slope: float, second: Array, gradient: Array
) -> Array:
    """Returns as rows the gradients of the shift, the scale and each slot's weights."""
    sums = np.zeros((2 + len(second), table.shape[1]))
    centred, active, inner = np.empty_like(table[0]), np.empty_like(table[0]), table[0].copy()
    for first in range(0, len(cells), 64):
        part = np.zeros(sums.shape, table.dtype)  # a long sum in float32 would lose digits
        for cell in range(first, min(first + 64, len(cells))):
            _load(table, cells[cell], affine[0], centred)
            _activate(centred, affine, slope, active)
            _pull_back(gradient[cell], second, active, slope, inner)
            for i in range(len(inner)):
                part[0, i] += inner[i]
                part[1, i] += inner[i] * centred[i]
            for slot in range(len(second)):
                factor = gradient[cell, slot]
                for i in range(len(inner)):
                    part[2 + slot, i] += factor * active[i]
        sums += part
    return sums


@compiled
def _add_response_gradients(
    table: Array,
    cells: Array,
    affine: Array,
    slope: float,
    second: Array,
    gradient: Array,
    counts: Array,
    pull: Array,
    totals: Array,
) -> None:
    centred, active, inner = np.empty_like(table[0]), np.empty_like(table[0]), table[0].copy()
    for cell in range(len(cells)):
        _load(table, cells[cell], affine[0], centred)
        _activate(centred, affine, slope, active)
        _pull_back(gradient[cell], second, active, slope, inner)
        count = table.dtype.type(counts[cell])
        for i in range(len(inner)):
            inner[i] = inner[i] * affine[1, i] - count * (pull[0, i] + pull[1, i] * centred[i])
        for part in cells[cell]:
            total = totals[part]
            for i in range(len(inner)):
                total[i] += inner[i]
