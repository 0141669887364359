"""Batch norm over distinct vectors, each of which counts as often as it occurs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.fast.distinct import Array, compiled


def normalised(vectors: Tensor, counts: Array, norm: nn.BatchNorm2d) -> Tensor:
    """Returns the batch norm of (distinct, channels) vectors that occur `counts` times."""
    if norm.training:
        result: Tensor = _Norm.apply(vectors.contiguous(), norm.weight, norm.bias, counts, norm)
        return result
    mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    return torch.addcmul(norm.bias, vectors - mean, norm.weight * (variance + norm.eps).rsqrt())


@torch.no_grad()
def track(norm: nn.BatchNorm2d, mean: Tensor, variance: Tensor, values: int) -> None:
    """Updates the running statistics, as a forward pass over `values` values per channel would."""
    assert norm.momentum is not None
    norm.get_buffer("running_mean").lerp_(mean, norm.momentum)
    norm.get_buffer("running_var").lerp_(variance * values / (values - 1), norm.momentum)
    norm.get_buffer("num_batches_tracked").add_(1)


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, vectors: Tensor, gain: Tensor, shift: Tensor, counts: Array, norm: nn.BatchNorm2d
    ) -> Tensor:
        table, total = vectors.detach().numpy(), int(counts.sum())
        mean, square = torch.from_numpy(_sums(table, table, counts)) / total
        mean, variance = mean.to(gain.dtype), (square - mean.square()).relu().to(gain.dtype)
        track(norm, mean, variance, total)
        centred, inverse = vectors - mean, (variance + norm.eps).rsqrt()
        ctx.kept = centred, gain * inverse, inverse, counts, total
        return torch.addcmul(shift, centred, gain * inverse)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (centred, scale, inverse, counts, total), gradient = ctx.kept, gradient.contiguous()
        sums = _sums(gradient.numpy(), centred.numpy(), np.ones_like(counts))
        plain, by_centred = torch.from_numpy(sums).to(scale.dtype)
        # Through the statistics, every value also answers for its share of both sums.
        pull = torch.stack([plain, by_centred * inverse.square()]) / total
        result = torch.empty_like(gradient)
        _pull_back(counts, *(t.numpy() for t in (gradient, centred, scale, pull, result)))
        return result, by_centred * inverse, plain, None, None


@compiled
def _sums(first: Array, second: Array, counts: Array) -> Array:
    """Returns the sums of `first` and `first * second`, in float64 so that rare ones count."""
    sums = np.zeros((2, first.shape[1]))
    for row in range(len(first)):
        count = np.float64(counts[row])
        for i in range(first.shape[1]):
            sums[0, i] += count * first[row, i]
            sums[1, i] += count * first[row, i] * second[row, i]
    return sums


@compiled
def _pull_back(
    counts: Array, gradient: Array, centred: Array, scale: Array, pull: Array, result: Array
) -> None:
    for row in range(len(gradient)):
        count = gradient.dtype.type(counts[row])
        for i in range(len(scale)):
            shared = count * (pull[0, i] + pull[1, i] * centred[row, i])
            result[row, i] = scale[i] * (gradient[row, i] - shared)
