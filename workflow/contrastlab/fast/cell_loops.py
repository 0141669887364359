"""The compiled loops of cells.py. They share a file, as Numba's cache misses edits to others.

A cell has a patch of each stacked frame. A convolution is linear, so the cell's response is that
of the summed kernels to the first patch, plus each other kernel's to its patch less the first.
Cells are sorted, so a first patch is in turn computed from its difference to the previous cell's.
Only about a tenth of the pixels differ. A response is a flat row of (position, channel).
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic

from contrastlab.fast.distinct import Array, compiled

BLOCK = 64  # cells. Each block starts afresh before rounding builds up, and stays in the cache.
LANES = 16  # channels in one multiply-add
FUSED = ("contract", "reassoc")


class Changes(NamedTuple):
    pixels: Array
    """int16 (changed pixels, 4) Each one's place in its patch, and the change in three colours."""
    starts: Array
    """(frames of a stack, cells + 1) Where each cell's are."""
    pairs: Array
    """The outputs that a place reaches, each with its red tap, for LANES channels at a time."""
    pair_starts: Array
    """(places + 1,) Where each place's are."""
    colour_size: int
    """The taps of one colour."""


class Layers(NamedTuple):
    """All that follows the first convolution."""

    affine: Array
    """(passes, 3, values) The batch norm's mean, scale and shift."""
    slope: Any
    second: Array
    """(slots, values)"""


@compiled
def compare(patches: Array, cells: Array) -> tuple[Array, Array]:
    """Returns the `pixels` and `starts` of Changes. `patches` are flat."""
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
def convolve(changes: Changes, kernels: Array, counts: Array, table: Array) -> Array:
    """Fills `table`, and returns each pass's sums of the responses and of their squares."""
    sums = np.zeros((counts.shape[1], 2, table.shape[1]))  # float64, as the two nearly cancel
    for first in range(0, len(table), BLOCK):
        _convolve_block(changes, first, kernels, table[first : first + BLOCK])
        for one in range(len(sums)):
            for cell in range(first, min(first + BLOCK, len(table))):
                count, row = np.float64(counts[cell, one]), table[cell]
                for i in range(len(row) if count else 0):
                    sums[one, 0, i] += count * row[i]
                    sums[one, 1, i] += count * row[i] * row[i]
    return sums


@compiled
def logits_of(table: Array, counts: Array, layers: Layers) -> Array:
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
def parameter_gradients(table: Array, counts: Array, layers: Layers, gradient: Array) -> Array:
    """Returns, for each pass, the gradients of the shift, the scale and each slot's weights."""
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
def kernel_gradients(
    table: Array,
    counts: Array,
    layers: Layers,
    gradient: Array,
    pull: Array,
    changes: Changes,
    totals: Array,
) -> None:
    """Adds to `totals`. `pull` is the gradient through the batch's mean and variance, per value."""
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
        _add_kernel_gradients(changes, first, by_responses, totals)


@compiled
def _convolve_block(changes: Changes, first: int, kernels: Array, responses: Array) -> None:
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
def _add_kernel_gradients(changes: Changes, first: int, gradients: Array, totals: Array) -> None:
    """The backward pass of `_convolve_block`. It overwrites the responses' `gradients`."""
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
        for i in range(len(part[frame])):
            totals[frame, i] += part[frame, i]


@compiled
def _multiply(
    changes: Changes, frame: int, cell: int, taps: Array, outputs: Array, back: bool
) -> None:
    """Adds a cell's changes times `taps` to `outputs` or, if `back`, does the backward pass."""
    pixels, starts, pairs, pair_starts, apart = changes
    as_float = taps.dtype.type
    # Unsigned, as Numba checks signed indices for being negative.
    for pixel in range(np.uint64(starts[frame, cell]), np.uint64(starts[frame, cell + 1])):
        place = np.uint64(pixels[pixel, 0])
        r, g, b = as_float(pixels[pixel, 1]), as_float(pixels[pixel, 2]), as_float(pixels[pixel, 3])
        # One flat loop, as each loop of a varying length costs a mispredicted branch.
        for pair in range(pair_starts[place], pair_starts[place + np.uint64(1)]):
            out, red = np.int64(pairs[pair, 0]), np.int64(pairs[pair, 1])
            if back:
                add_products(taps, red, outputs, (out,), (r,))
                add_products(taps, red + apart, outputs, (out,), (g,))
                add_products(taps, red + 2 * apart, outputs, (out,), (b,))
            else:
                add_products(outputs, out, taps, (red, red + apart, red + 2 * apart), (r, g, b))


def _add_products(_: Any, target: Any, at: Any, source: Any, starts: Any, factors: Any) -> Any:
    """For each start and factor, `target[at:][:LANES] += factor * source[start:][:LANES]`.

    Numba would not vectorise so short a loop. The arrays are flat, and nothing is checked.
    """

    def build(context: Any, builder: Any, signature: Any, given: list[Any]) -> None:
        vector = ir.VectorType(context.get_value_type(target.dtype), LANES)

        def pointer(argument: int, offset: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, given[argument])
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        total = builder.load(pointer(0, given[1]), align=1)
        for start, factor in zip(*(unpack_tuple(builder, one) for one in given[3:]), strict=True):
            repeated = ir.Constant(vector, None)
            for lane in range(LANES):
                repeated = builder.insert_element(repeated, factor, ir.IntType(32)(lane))
            product = builder.fmul(repeated, builder.load(pointer(2, start), align=1), flags=FUSED)
            total = builder.fadd(total, product, flags=FUSED)
        builder.store(total, pointer(0, given[1]), align=1)

    return types.void(target, at, source, starts, factors), build


add_products: Any = intrinsic(_add_products)
