"""The first convolution of distinct cells, from the few pixels in which their patches differ.

A cell has a patch of each stacked frame. A convolution is linear, so its response is that of the
summed kernels to the first patch, plus each other kernel's to its patch less the first. Cells are
sorted, so a first patch is in turn computed from its difference to the previous cell's. Either the
stride is 1, or a patch is one window. A response is a flat row of (position, channel).
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from contrastlab.fast.distinct import Array, compiled
from contrastlab.fast.vectors import LANES, add_products

BLOCK = 64  # cells. Each block starts afresh before rounding builds up, and stays in the cache.


class Changes(NamedTuple):
    pixels: Array
    """int16 (changed pixels, 4) Each one's place in its patch, and the change in three colours."""
    starts: Array
    """(frames of a stack, cells + 1) Where each cell's are."""
    spans: Array
    """For each place, what it reaches: its first output, its first tap, the rows, and their size."""
    strides: tuple[int, int, int]
    """From one row of outputs to the next, one row of taps, and one colour's taps."""


def pad_to_rgb(patches: Array) -> Array:
    """Adds blank channels, since changes have three at a time."""
    missing = -patches.shape[3] % 3
    return np.pad(patches, [(0, 0)] * 3 + [(0, missing)]) if missing else patches


def kernels_of(weight: Tensor, stack: int) -> Tensor:
    """Returns the taps for each frame's changes: (frame, colour, row, column, channel).

    They are mirrored, so that taps and outputs run the same way.
    """
    kernels = weight.flip(2, 3).permute(1, 2, 3, 0).unflatten(0, (stack, -1))
    kernels = torch.nn.functional.pad(kernels, [0] * 7 + [-kernels.shape[1] % 3])
    return torch.cat([kernels.sum(0, keepdim=True), kernels[1:]]).contiguous()


def changes_of(patches: Array, cells: Array, kernels: Tensor) -> Changes:
    """`cells` are (distinct cells, frames of a stack), and hold numbers of `patches`."""
    side, (colours, size, _, channels) = patches.shape[1], kernels.shape[1:]
    y, x, trio = np.indices((side, side, colours // 3)).reshape(3, -1)
    cell = side - size + 1
    (top, rows), (left, columns) = (
        (first := np.maximum(at - size + 1, 0), np.minimum(at + 1, cell) - first) for at in (y, x)
    )
    tap = ((3 * trio + 1) * size - 1 - y + top) * size + size - 1 - x + left
    spans = np.stack([(top * cell + left) * channels, tap * channels, rows, columns * channels], 1)
    strides = cell * channels, size * channels, size * size * channels
    pixels, starts = _compare(patches.reshape(len(patches), -1), cells)
    return Changes(pixels, starts, spans.astype(np.uint64), strides)


@compiled
def _compare(patches: Array, cells: Array) -> tuple[Array, Array]:
    size = patches.shape[1] // 3
    pixels = np.empty((cells.size * size, 4), np.int16)  # most of it is never touched
    starts, total = np.zeros((cells.shape[1], len(cells) + 1), np.int64), 0
    change, places = np.empty(3 * size, np.int16), np.empty(size, np.uint16)
    for frame in range(cells.shape[1]):
        starts[frame, 0] = total
        for cell in range(len(cells)):
            now, before = cells[cell, frame], cells[cell if frame else cell - 1, 0]
            kept = np.int16(frame > 0 or cell % BLOCK > 0)
            if not (kept and now == before):
                for i in range(len(change)):
                    change[i] = patches[now, i] - kept * patches[before, i]
                count = np.uint64(0)
                for place in range(size):  # without a branch, which could not be foreseen
                    places[count], colours = place, change[3 * place] | change[3 * place + 1]
                    count += np.uint64(colours | change[3 * place + 2] != 0)
                for i in range(count):
                    pixels[total, 0] = places[i]
                    for colour in range(3):
                        pixels[total, 1 + colour] = change[3 * places[i] + colour]
                    total += 1
            starts[frame, cell + 1] = total
    return pixels[:total], starts


@compiled
def convolve_block(changes: Changes, first: int, kernels: Array, responses: Array) -> None:
    """Writes the responses of a block of cells, from `first` on. `kernels` are (frame, taps)."""
    for cell in range(len(responses)):
        row = responses[cell]
        row[:] = 0
        _multiply(changes, 0, first + cell, kernels[0], row, False)
        if cell:
            for i in range(len(row)):
                row[i] += responses[cell - 1, i]
    for frame in range(1, len(kernels)):
        for cell in range(len(responses)):
            _multiply(changes, frame, first + cell, kernels[frame], responses[cell], False)


@compiled
def add_kernel_gradients(changes: Changes, first: int, gradients: Array, totals: Array) -> None:
    """The backward pass of `convolve_block`. It overwrites the responses' `gradients`."""
    part = np.zeros(totals.shape, gradients.dtype)  # a longer sum in float32 would lose digits
    for frame in range(1, len(part)):
        for cell in range(len(gradients)):
            _multiply(changes, frame, first + cell, part[frame], gradients[cell], True)
    for cell in range(len(gradients) - 1, -1, -1):
        row = gradients[cell]
        if cell + 1 < len(gradients):  # a change also reaches the block's later cells
            for i in range(len(row)):
                row[i] += gradients[cell + 1, i]
        _multiply(changes, 0, first + cell, part[0], row, True)
    for frame in range(len(part)):
        for i in range(part.shape[1]):
            totals[frame, i] += part[frame, i]


@compiled
def _multiply(
    changes: Changes, frame: int, cell: int, taps: Array, outputs: Array, back: bool
) -> None:
    """Adds a cell's changes times `taps` to `outputs` or, if `back`, does the backward pass."""
    pixels, starts, spans, strides = changes
    # Unsigned, as Numba checks signed indices for being negative.
    down, tap_down, apart = np.uint64(strides[0]), np.uint64(strides[1]), np.uint64(strides[2])
    as_float = taps.dtype.type
    for pixel in range(np.uint64(starts[frame, cell]), np.uint64(starts[frame, cell + 1])):
        place = np.uint64(pixels[pixel, 0])
        r, g, b = as_float(pixels[pixel, 1]), as_float(pixels[pixel, 2]), as_float(pixels[pixel, 3])
        out, red, size = spans[place, 0], spans[place, 1], spans[place, 3]
        whole = size - size % np.uint64(LANES)
        for _ in range(spans[place, 2]):
            green, blue = red + apart, red + apart + apart
            for j in range(np.uint64(0), whole, np.uint64(LANES)):
                if back:
                    add_products(taps, red + j, outputs, (out + j,), (r,))
                    add_products(taps, green + j, outputs, (out + j,), (g,))
                    add_products(taps, blue + j, outputs, (out + j,), (b,))
                else:
                    add_products(outputs, out + j, taps, (red + j, green + j, blue + j), (r, g, b))
            for j in range(whole, size):
                if back:
                    taps[red + j] += r * outputs[out + j]
                    taps[green + j] += g * outputs[out + j]
                    taps[blue + j] += b * outputs[out + j]
                else:
                    outputs[out + j] += r * taps[red + j] + g * taps[green + j] + b * taps[blue + j]
            out, red = out + down, red + tap_down
