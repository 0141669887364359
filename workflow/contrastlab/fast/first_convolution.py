"""The first convolution of distinct patches, each from the one before it.

Sorted patches differ from their neighbours in about a tenth of their pixels, and a convolution is
linear, so only those pixels are multiplied. Either the stride is 1, or a patch is one window.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from contrastlab.fast.distinct import Array, compiled

CHAIN = 32  # patches. Then one starts afresh, before rounding can build up.


def pad_to_rgb(patches: Array) -> Array:
    """Adds blank channels, since `responses_to` takes three at a time."""
    missing = -patches.shape[3] % 3
    return np.pad(patches, [(0, 0)] * 3 + [(0, missing)]) if missing else patches


def responses_to(patches: Array, wanted: Sequence[Array], weight: Tensor) -> Tensor:
    """Convolves the patches `wanted` for each stacked frame, and returns a flat row for each."""
    # (place, colour, row, column * channel). Reversed, so that taps and outputs run the same way.
    kernels = weight.flip(2, 3).permute(1, 2, 3, 0).flatten(2).unflatten(0, (len(wanted), -1))
    kernels = torch.nn.functional.pad(kernels, (0, 0, 0, 0, 0, patches.shape[3] - kernels.shape[1]))
    responses: Tensor = _Responses.apply(kernels.contiguous(), patches, wanted)
    return responses


class _Responses(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernels: Tensor, patches: Array, wanted: Sequence[Array]) -> Tensor:
        size = kernels.shape[2]
        cell, channels = patches.shape[1] - size + 1, kernels.shape[3] // size
        ctx.given = kernels.shape, patches, wanted
        responses = kernels.new_empty(sum(map(len, wanted)), cell * cell * channels)
        parts = responses.split([len(numbers) for numbers in wanted])
        for kernel, numbers, part in zip(kernels.detach(), wanted, parts, strict=True):
            _forward(patches, numbers, kernel.numpy(), part.numpy())
        return responses

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        shape, patches, wanted = ctx.given
        totals = torch.zeros(shape, dtype=torch.float64)
        parts = gradient.contiguous().split([len(numbers) for numbers in wanted])
        for total, numbers, part in zip(totals, wanted, parts, strict=True):
            _backward(patches, numbers, part.numpy(), total.numpy())
        return totals.to(gradient.dtype), None, None


@compiled
def _forward(patches: Array, numbers: Array, kernel: Array, responses: Array) -> None:
    changes, places = np.empty(patches[0].size, kernel.dtype), np.empty(patches[0].size, np.uint32)
    added = np.zeros_like(responses[0])
    running = np.zeros(len(added))  # in float64, so that a chain loses no digits
    for i in range(len(numbers)):
        if i % CHAIN == 0:
            running[:] = 0
        count = _compare(patches, numbers, i, changes, places)
        _multiply(changes, places[:count], patches.shape[1], kernel, added, False)
        for j in range(len(added)):
            running[j] += added[j]
            responses[i, j], added[j] = running[j], 0


@compiled
def _backward(patches: Array, numbers: Array, gradient: Array, kernel: Array) -> None:
    """Computes the kernel's gradient. A difference also affects its chain's later patches."""
    running, part = np.zeros_like(gradient[0]), np.zeros(kernel.shape, gradient.dtype)
    changes, places = np.empty(patches[0].size, part.dtype), np.empty(patches[0].size, np.uint32)
    for i in range(len(numbers) - 1, -1, -1):
        for j in range(len(running)):
            running[j] += gradient[i, j]
        count = _compare(patches, numbers, i, changes, places)
        _multiply(changes, places[:count], patches.shape[1], part, running, True)
        if i % CHAIN == 0:  # a longer sum in float32 would lose digits
            total, added = kernel.reshape(-1), part.reshape(-1)
            for j in range(len(total)):
                total[j], added[j] = total[j] + added[j], 0
            running[:] = 0


@compiled
def _compare(patches: Array, numbers: Array, i: int, changes: Array, places: Array) -> int:
    """Stores patch i minus the previous patch, and the pixels that differ. Returns their number."""
    patch, before = patches[numbers[i]].ravel(), patches[numbers[i - 1]].ravel()
    chained, count = np.float32(i % CHAIN > 0), 0
    for j in range(len(changes)):
        changes[j] = np.float32(patch[j]) - chained * np.float32(before[j])
    for trio in range(len(changes) // 3):
        places[np.uint32(count)] = trio
        count += (
            abs(changes[3 * trio]) + abs(changes[3 * trio + 1]) + abs(changes[3 * trio + 2]) > 0
        )
    return count


@compiled
def _multiply(
    changes: Array, places: Array, side: int, kernel: Array, outputs: Array, back: bool
) -> None:
    """Adds `changes` times `kernel` to `outputs` or, if `back`, does the backward pass."""
    size, trios, taps = kernel.shape[1], len(kernel) // 3, kernel.ravel()
    cell, channels = side - size + 1, kernel.shape[2] // size
    apart = np.uint64(kernel[0].size)  # unsigned, as Numba checks signed indices for being negative
    for place in places:
        r, g, b = changes[3 * place], changes[3 * place + 1], changes[3 * place + 2]
        pixel, trio = place // np.uint32(trios), place % np.uint32(trios)
        y, x = np.int64(pixel // np.uint32(side)), np.int64(pixel % np.uint32(side))
        first = max(x - size + 1, 0)
        count = np.uint64((min(x + 1, cell) - first) * channels)
        for row in range(max(y - size + 1, 0), min(y + 1, cell)):
            out = np.uint64((row * cell + first) * channels)
            line = (3 * np.int64(trio) + 1) * size - 1 - y + row
            red = np.uint64((line * size + size - 1 - x + first) * channels)
            green, blue = red + apart, red + apart + apart
            if back:
                for j in range(count):
                    value = outputs[out + j]
                    taps[red + j] += r * value
                    taps[green + j] += g * value
                    taps[blue + j] += b * value
            else:
                for j in range(count):
                    outputs[out + j] += r * taps[red + j] + g * taps[green + j] + b * taps[blue + j]
