"""A two-layer extractor on distinct cells: convolution, batch norm, activation and convolution.

A cell has hundreds of hidden values, each used for a few multiplications, so memory sets the pace.
Only the first convolution's responses are stored, once for all passes. Each loop below computes the
rest again, in the cache. Arrays of one row are laid out as (position, channel).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.fast.batch_norm import track
from contrastlab.fast.distinct import Array, compiled
from contrastlab.fast.first_convolution import (
    BLOCK,
    Changes,
    add_kernel_gradients,
    changes_of,
    convolve_block,
    kernels_of,
)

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
    kernels = kernels_of(extractor.first.weight / 255, cells.shape[1])
    changes, slots = changes_of(patches, cells, kernels), len(second.weight)
    # The loops take three slots at a time.
    weight = nn.functional.pad(second.weight.permute(0, 2, 3, 1).flatten(1), (0, 0, 0, -slots % 3))
    logits = _Cells.apply(
        kernels.flatten(1), norm.weight, shift, weight, extractor, changes, counts
    )
    with_bias: Tensor = logits[..., :slots] + second.bias
    return with_bias


class _Layers(NamedTuple):
    """All that follows the first convolution."""

    affine: Array
    """(passes, 3, values) The batch norm's mean, scale and shift."""
    slope: Any
    second: Array
    """(slots, values)"""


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
        sums = _convolve(changes, kernels.detach().numpy(), counts * norm.training, table)
        values = torch.from_numpy(counts.sum(0))[:, None] * (size // len(gain))
        mean, variance = _statistics(extractor, torch.from_numpy(sums), values)
        inverse = (variance + norm.eps).rsqrt()
        affine = _per_value([mean, gain * inverse, shift.expand_as(mean)], size)
        layers = _Layers(affine, table.dtype.type(slope), second.detach().contiguous().numpy())
        ctx.kept = table, counts, layers, changes, inverse, norm.training * gain * inverse / values
        ctx.shape = kernels.shape
        return torch.from_numpy(_forward(table, counts, layers))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        table, counts, layers, changes, inverse, each = ctx.kept
        given = table, counts, layers, gradient.contiguous().numpy()
        sums = torch.from_numpy(_parameter_gradients(*given)).to(gradient.dtype)
        plain, by_centred = sums[:, :2].unflatten(2, (-1, inverse.shape[1])).sum(2).unbind(1)
        # Through the statistics, every value also answers for its share of both sums.
        pull = _per_value([each * plain, each * by_centred * inverse.square()], table.shape[1])
        by_kernels = torch.zeros(ctx.shape, dtype=torch.float64)
        _kernel_gradients(*given, pull, changes, by_kernels.numpy())
        totals = (by_centred * inverse).sum(0), plain.sum(0), sums[:, 2:].sum(0)
        return by_kernels.to(gradient.dtype), *totals, None, None, None


def _statistics(
    extractor: TwoLayerExtractor, sums: Tensor, values: Tensor
) -> tuple[Tensor, Tensor]:
    """Returns the mean and the variance: (passes, channels). A pass has so many `values`."""
    norm, bias = extractor.norm, extractor.first.get_parameter("bias")
    if not norm.training:
        mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
        return mean.expand(len(sums), -1), variance.expand(len(sums), -1)
    mean, square = (sums.unflatten(2, (-1, len(bias))).sum(2) / values[:, None]).unbind(1)
    mean, variance = mean.to(bias.dtype), (square - mean.square()).relu().to(bias.dtype)
    for one in range(len(sums)):
        track(norm, mean[one] + bias, variance[one], int(values[one]))
    return mean, variance


def _per_value(per_channel: list[Tensor], size: int) -> Array:
    stacked = torch.stack(per_channel, 1).detach()
    return stacked.repeat(1, 1, size // stacked.shape[2]).numpy()


@compiled
def _convolve(changes: Changes, kernels: Array, counts: Array, table: Array) -> Array:
    """Fills `table`, and returns each pass's sums of the responses and of their squares."""
    sums = np.zeros((counts.shape[1], 2, table.shape[1]))  # float64, as the two nearly cancel
    for first in range(0, len(table), BLOCK):
        convolve_block(changes, first, kernels, table[first : first + BLOCK])
        for one in range(len(sums)):
            for cell in range(first, min(first + BLOCK, len(table))):
                count, row = np.float64(counts[cell, one]), table[cell]
                for i in range(len(row) if count else 0):
                    sums[one, 0, i] += count * row[i]
                    sums[one, 1, i] += count * row[i] * row[i]
    return sums


@compiled
def _forward(table: Array, counts: Array, layers: _Layers) -> Array:
    affine, slope, second = layers
    logits = np.zeros((*counts.shape, len(second)), table.dtype)
    for cell in range(len(table)):
        row = table[cell]
        for one in range(counts.shape[1]):
            for trio in range(len(second) // 3 if counts[cell, one] else 0):
                a = b = c = table.dtype.type(0)
                for i in range(len(row)):
                    value = (row[i] - affine[one, 0, i]) * affine[one, 1, i] + affine[one, 2, i]
                    value = value if value > 0 else value * slope
                    a += value * second[3 * trio, i]
                    b += value * second[3 * trio + 1, i]
                    c += value * second[3 * trio + 2, i]
                logits[cell, one, 3 * trio], logits[cell, one, 3 * trio + 1] = a, b
                logits[cell, one, 3 * trio + 2] = c
    return logits


@compiled
def _parameter_gradients(table: Array, counts: Array, layers: _Layers, gradient: Array) -> Array:
    """Returns for each pass, as rows, the gradients of the shift, the scale and each slot's weights."""
    affine, slope, second = layers
    sums = np.zeros((len(affine), 2 + len(second), table.shape[1]))
    for first in range(0, len(table), BLOCK):
        for one in range(len(sums)):
            for trio in range(len(second) // 3):
                part = np.zeros((5, table.shape[1]), table.dtype)  # a long sum would lose digits
                weights, norm = second[3 * trio :], affine[one]
                for cell in range(first, min(first + BLOCK, len(table))):
                    row, given = table[cell], gradient[cell, one, 3 * trio :]
                    a, b, c = given[0], given[1], given[2]
                    for i in range(len(row) if counts[cell, one] else 0):
                        centred = row[i] - norm[0, i]
                        value = centred * norm[1, i] + norm[2, i]
                        factor = table.dtype.type(1) if value > 0 else slope
                        inner = factor * (a * weights[0, i] + b * weights[1, i] + c * weights[2, i])
                        part[0, i] += inner
                        part[1, i] += inner * centred
                        part[2, i] += a * (factor * value)
                        part[3, i] += b * (factor * value)
                        part[4, i] += c * (factor * value)
                for which in range(5):
                    total = sums[one, which if which < 2 else which + 3 * trio]
                    for i in range(len(total)):
                        total[i] += part[which, i]
    return sums


@compiled
def _kernel_gradients(
    table: Array,
    counts: Array,
    layers: _Layers,
    gradient: Array,
    pull: Array,
    changes: Changes,
    totals: Array,
) -> None:
    affine, slope, second = layers
    block = np.empty((BLOCK, table.shape[1]), table.dtype)
    for first in range(0, len(table), BLOCK):
        by_responses = block[: len(table) - first]
        by_responses[:] = 0
        for one in range(len(affine)):
            for trio in range(len(second) // 3):
                weights, norm, pulled = second[3 * trio :], affine[one], pull[one]
                for cell in range(first, first + len(by_responses)):
                    row, given = table[cell], gradient[cell, one, 3 * trio :]
                    a, b, c, total = given[0], given[1], given[2], by_responses[cell - first]
                    count = table.dtype.type(0 if trio else counts[cell, one])
                    for i in range(len(row) if counts[cell, one] else 0):
                        centred = row[i] - norm[0, i]
                        factor = (
                            table.dtype.type(1) if centred * norm[1, i] + norm[2, i] > 0 else slope
                        )
                        inner = factor * (a * weights[0, i] + b * weights[1, i] + c * weights[2, i])
                        total[i] += inner * norm[1, i] - count * (
                            pulled[0, i] + pulled[1, i] * centred
                        )
        add_kernel_gradients(changes, first, by_responses, totals)
