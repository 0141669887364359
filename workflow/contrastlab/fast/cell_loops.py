"""The compiled loops of cells.py. They share a file, as Numba's cache misses edits to others.

A cell has a patch of each stacked frame. A convolution is linear, so the cell's response is the
sum of its patches' responses. Each of those is computed from that of a similar patch, its parent,
from which only about a tenth of its pixels differ. A response is a flat row of
(group of LANES channels, position, lane).
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic

from contrastlab.fast.distinct import Array, compiled

BLOCK = 128  # rows. Each block starts afresh before rounding builds up, and stays in the cache.
CANDIDATES = 32  # the patches before one, among which its parent is chosen
LANES = 16  # channels in one multiply-add
FUSED = ("contract", "reassoc")


class Changes(NamedTuple):
    """How the distinct patches of one stacked frame differ from their parents."""

    parents: Array
    """(patches,) A row of the patch's block, counted from 1. Row 0 is a blank patch."""
    pixels: Array
    """int16 (changed pixels, 4) Each one's place in its patch, and the change in three colours."""
    pixel_starts: Array
    """(patches + 1,) Where each patch's are."""
    cells: Array
    """All cells, sorted by their patch."""
    cell_starts: Array
    """(patches + 1,) Where each patch's are."""


class Reach(NamedTuple):
    pairs: Array
    """The outputs that a place of a patch reaches, each with its red tap."""
    starts: Array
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
def compare(patches: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """Returns the `parents`, `pixels` and `pixel_starts` of some flat patches."""
    size = patches.shape[1] // 3
    pixels = np.empty((len(chosen) * size, 4), np.int16)  # most of it is never touched
    parents, starts, total = np.zeros(len(chosen), np.int64), np.zeros(len(chosen) + 1, np.int64), 0
    # One byte stands for a pixel in the search, where a mistake costs only time.
    keys = np.zeros((BLOCK + 1, -(-size // 64) * 64), np.uint8)
    change, places = np.empty(3 * size, np.int16), np.empty(size, np.uint16)
    for patch in range(len(chosen)):
        row, now = patch % BLOCK + 1, patches[chosen[patch]]
        for place in range(size):
            keys[row, place] = now[3 * place] + 3 * now[3 * place + 1] + 9 * now[3 * place + 2]
        parent = parents[patch] = _most_similar(keys, row)
        before = patches[chosen[patch - row + max(parent, 1)]]
        for i in range(len(change)):
            change[i] = now[i] - np.int16(parent > 0) * before[i]
        count = np.uint64(0)
        for place in range(size):  # without a branch, which could not be foreseen
            places[count], colours = place, change[3 * place] | change[3 * place + 1]
            count += np.uint64(colours | change[3 * place + 2] != 0)
        for i in range(count):
            pixels[total, 0] = places[i]
            for colour in range(3):
                pixels[total, 1 + colour] = change[3 * places[i] + colour]
            total += 1
        starts[patch + 1] = total
    return parents, pixels[:total], starts


@compiled
def _most_similar(keys: Array, row: int) -> int:
    best, fewest = 0, keys.shape[1] + 1
    for step in range(min(row, CANDIDATES)):
        other, differing = row - step if step else 0, np.uint16(0)
        for i in range(keys.shape[1]):
            differing = np.uint16(differing + (keys[row, i] != keys[other, i]))
        if differing < fewest:
            best, fewest = other, int(differing)
    return best


@compiled
def convolve(changes: Changes, reach: Reach, taps: Array, table: Array, add: bool) -> None:
    """Writes or adds one stacked frame's responses to `table`. `taps` are (group, taps)."""
    block = np.zeros((BLOCK + 1, table.shape[1]), table.dtype)
    parts, cell_starts = block.reshape(BLOCK + 1, len(taps), -1), changes.cell_starts
    for first in range(0, len(changes.parents), BLOCK):
        patches = range(first, min(first + BLOCK, len(changes.parents)))
        for group in range(len(taps)):  # whose taps then stay in the nearest cache
            for patch in patches:
                row, parent = parts[patch - first + 1, group], parts[changes.parents[patch], group]
                for i in range(len(row)):
                    row[i] = parent[i]
                _add_changes(changes, reach, patch, taps[group], row)
        for patch in patches:
            row = block[patch - first + 1]
            for cell in changes.cells[cell_starts[patch] : cell_starts[patch + 1]]:
                total = table[cell]
                for i in range(len(row)):
                    total[i] = total[i] + row[i] if add else row[i]


@compiled
def kernel_gradients(changes: Changes, reach: Reach, table: Array, totals: Array) -> None:
    """The backward pass of `convolve`. `table` has the responses' gradients."""
    block = np.empty((BLOCK + 1, table.shape[1]), table.dtype)
    cell_starts, flat, size = changes.cell_starts, block.reshape(-1), table.shape[1] // len(totals)
    # A block's changed pixels by place: their row's start in `flat`, and their colours.
    rows = np.zeros((len(reach.starts) - 1, BLOCK + 3), np.int32)
    colours = np.zeros((len(rows), 3, BLOCK + 3), table.dtype)
    for first in range(0, len(changes.parents), BLOCK):
        patches = range(min(first + BLOCK, len(changes.parents)) - 1, first - 1, -1)
        block[:], counts = 0, np.zeros(len(rows), np.int64)
        for patch in patches:  # backwards, as a change also reaches the patch's descendants
            row, parent = block[patch - first + 1], block[changes.parents[patch]]
            for cell in changes.cells[cell_starts[patch] : cell_starts[patch + 1]]:
                given = table[cell]
                for i in range(len(row)):
                    row[i] += given[i]
            for i in range(len(row)):
                parent[i] += row[i]
            for at in range(changes.pixel_starts[patch], changes.pixel_starts[patch + 1]):
                place = changes.pixels[at, 0]
                rows[place, counts[place]] = (patch - first + 1) * table.shape[1]
                for colour in range(3):
                    colours[place, colour, counts[place]] = changes.pixels[at, 1 + colour]
                counts[place] += 1
        for group in range(len(totals)):
            part = np.zeros(totals.shape[1], table.dtype)  # a longer sum would lose digits
            _add_tap_gradients(reach, rows, colours, counts, flat[group * size :], part)
            for i in range(len(part)):
                totals[group, i] += part[i]


@compiled
def moments_of(table: Array, counts: Array) -> Array:
    """Returns each pass's sums of the responses and of their squares."""
    sums = np.zeros((counts.shape[1], 2, table.shape[1]))  # float64, as the two nearly cancel
    for first in range(0, len(table), BLOCK):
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
def replace_by_gradients(
    table: Array, counts: Array, layers: Layers, gradient: Array, pull: Array
) -> None:
    """Overwrites the responses. `pull` is the gradient through the statistics, per value."""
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
        for cell in range(len(by_responses)):
            for i in range(table.shape[1]):
                table[first + cell, i] = by_responses[cell, i]


@compiled
def _add_changes(changes: Changes, reach: Reach, patch: int, taps: Array, outputs: Array) -> None:
    """Adds a patch's changes times `taps` to `outputs`."""
    pixels, starts, (pairs, pair_starts, apart) = changes.pixels, changes.pixel_starts, reach
    as_float = taps.dtype.type
    # Unsigned, as Numba checks signed indices for being negative.
    for pixel in range(np.uint64(starts[patch]), np.uint64(starts[patch + 1])):
        place = np.uint64(pixels[pixel, 0])
        r, g, b = as_float(pixels[pixel, 1]), as_float(pixels[pixel, 2]), as_float(pixels[pixel, 3])
        # One flat loop, as each loop of a varying length costs a mispredicted branch.
        for pair in range(pair_starts[place], pair_starts[place + np.uint64(1)]):
            out, red = np.int64(pairs[pair, 0]), np.int64(pairs[pair, 1])
            add_products(outputs, out, taps, (red, red + apart, red + 2 * apart), (r, g, b))


@compiled
def _add_tap_gradients(
    reach: Reach, rows: Array, colours: Array, counts: Array, outputs: Array, taps: Array
) -> None:
    """The backward pass of `_add_changes`. Four pixels of a place at a time save most stores."""
    pairs, pair_starts, apart = reach
    for place in range(len(rows)):
        colours[place, :, counts[place] : counts[place] + 3] = 0
        for at in range(0, counts[place], 4):
            p, q = np.int64(rows[place, at]), np.int64(rows[place, at + 1])
            r, s = np.int64(rows[place, at + 2]), np.int64(rows[place, at + 3])
            for colour in range(3):
                of = colours[place, colour]
                factors = of[at], of[at + 1], of[at + 2], of[at + 3]
                for pair in range(pair_starts[place], pair_starts[place + 1]):
                    out, tap = np.int64(pairs[pair, 0]), np.int64(pairs[pair, 1]) + colour * apart
                    add_products(taps, tap, outputs, (p + out, q + out, r + out, s + out), factors)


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
