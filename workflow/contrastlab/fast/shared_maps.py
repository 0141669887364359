"""Feature maps that hold each distinct vector once, and the layers that work on them."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.fast.batch_norm import normalised
from contrastlab.fast.distinct import Array, compiled, distinct_windows

VALUES_AT_ONCE = 2**18  # of unfolded windows, which then stay in the cache


class SharedMaps(NamedTuple):
    vectors: Tensor
    """(distinct, channels)"""
    places: Array
    """(batch, height, width) The vector at each position."""
    counts: Array
    """(distinct,) How many positions have each."""
    repeats: Array | int = 1
    """(batch,) How many observations each of `places` stands for."""

    def convolved(self, layer: nn.Conv2d) -> Self:
        vectors, places = self.vectors, self.places
        if any(layer.padding):
            rows, columns = ((int(side),) * 2 for side in layer.padding)
            places = np.pad(places, ((0, 0), rows, columns), constant_values=len(vectors))
            vectors = nn.functional.pad(vectors, (0, 0, 0, 1))
        (height, width), (down, across) = layer.kernel_size, layer.stride
        windows = distinct_windows(places, (height, width), (down, across), self.repeats).padded()
        if layer.out_channels < layer.in_channels:  # then the products are the less to gather
            weight, taps = layer.weight.permute(2, 3, 0, 1).flatten(0, 2), height * width
            products = nn.functional.linear(vectors, weight).view(-1, layer.out_channels)
            rows = windows.values * taps + np.arange(taps, dtype=np.int32)
            vectors = _Sums.apply(products, rows) + layer.bias
        else:
            weight = layer.weight.permute(0, 2, 3, 1).flatten(1)
            vectors = _Convolution.apply(vectors, windows.values, weight, layer.bias)
        return type(self)(vectors, windows.places, windows.counts, self.repeats)

    def through(self, layers: Iterable[nn.Module]) -> Self:
        """Layers of other kinds than these two must work value by value."""
        maps = self
        for layer in layers:
            if isinstance(layer, nn.Conv2d):
                maps = maps.convolved(layer)
            elif isinstance(layer, nn.BatchNorm2d):
                maps = maps._replace(vectors=normalised(maps.vectors, maps.counts, layer))
            else:
                maps = maps._replace(vectors=layer(maps.vectors))
        return maps

    def dense(self) -> Tensor:
        """Returns the ordinary maps: (batch, channels, height, width)."""
        return gather_rows(self.vectors, self.places).permute(0, 3, 1, 2)


def gather_rows(vectors: Tensor, places: Array) -> Tensor:
    """Returns `vectors[places]`, with a faster and more exact backward pass."""
    rows: Tensor = _Sums.apply(vectors, places.reshape(-1, 1))
    return rows.view(*places.shape, -1)


class _Sums(torch.autograd.Function):
    """`vectors[places].sum(1)`."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, places: Array) -> Tensor:
        ctx.places, ctx.shape = places, vectors.shape
        return nn.functional.embedding_bag(torch.from_numpy(places), vectors.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # Spread over a whole batch, the background's vector gathers up to millions of terms.
        crowded = len(ctx.places) > ctx.shape[0]
        totals = torch.zeros(ctx.shape, dtype=torch.float64 if crowded else gradient.dtype)
        _add_rows(totals.numpy(), ctx.places, gradient.contiguous().numpy())
        return totals.to(gradient.dtype), None


class _Convolution(torch.autograd.Function):
    """`linear(vectors[windows].flatten(1), weight, bias)`, without ever holding all of that."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, windows: Array, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(vectors, weight)
        ctx.windows, results = windows, vectors.new_empty(len(windows), len(weight))
        for part in _parts(windows, weight):
            torch.addmm(bias, _unfolded(vectors, windows[part]), weight.T, out=results[part])
        return results

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (vectors, weight), windows = ctx.saved_tensors, ctx.windows
        by_vectors = vectors.new_zeros(vectors.shape) if ctx.needs_input_grad[0] else None
        by_weight = weight.new_zeros(weight.shape)
        for part in _parts(windows, weight):
            by_weight.addmm_(gradient[part].T, _unfolded(vectors, windows[part]))
            if by_vectors is not None:
                rows = (gradient[part] @ weight).view(-1, vectors.shape[1])
                _add_rows(by_vectors.numpy(), windows[part].reshape(-1, 1), rows.numpy())
        return by_vectors, None, by_weight, gradient.sum(0)


def _parts(windows: Array, weight: Tensor) -> list[slice]:
    size = max(VALUES_AT_ONCE // weight.shape[1], 1)
    return [slice(first, first + size) for first in range(0, len(windows), size)]


def _unfolded(vectors: Tensor, windows: Array) -> Tensor:
    return vectors.index_select(0, torch.from_numpy(windows.reshape(-1))).view(len(windows), -1)


@compiled
def _add_rows(totals: Array, places: Array, rows: Array) -> None:
    """Adds row i to `totals` at each of `places[i]`."""
    for row in range(len(places)):
        for which in range(places.shape[1]):
            place = np.uint64(places[row, which])
            for column in range(rows.shape[1]):
                totals[place, column] += rows[row, column]
