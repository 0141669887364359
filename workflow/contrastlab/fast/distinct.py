"""Numbers the distinct windows of integer grids, with loops that Numba compiles."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Sums may be reordered, to use vector instructions. NaN and infinity still spread."""
    jitted = numba.njit(fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")(function)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles it anew
        jitted.enable_caching()
    return cast(Function, jitted)


EMPTY = -1
MIXER = 0x1E3779B97F4A7C15  # odd, with irregular bits


class Distinct(NamedTuple):
    values: Array
    """(distinct, size)"""
    places: Array
    """For each original, its row of `values`."""
    counts: Array
    """(distinct,)"""

    def padded(self) -> "Distinct":
        """Adds rows that occur nowhere, up to a round number."""
        extra = round_size(len(self.values)) - len(self.values)
        values, counts = np.pad(self.values, [(0, extra), (0, 0)]), np.pad(self.counts, (0, extra))
        return Distinct(values, self.places, counts)


def round_size(size: int) -> int:
    """Rounds up by at most a 16th, as oneDNN compiles a matrix product anew for each shape."""
    return size + -size % (1 << max(size.bit_length() - 5, 4))


def distinct_windows(
    grids: Array, size: tuple[int, int], stride: tuple[int, int], repeats: Array | int = 1
) -> Distinct:
    """Finds the distinct windows of int32 (grids, height, width), which occur `repeats` times.

    The result's `places` are (grids, window rows, window columns).
    """
    weights = np.full(len(grids), repeats, np.int32)
    return Distinct(*_number(np.ascontiguousarray(grids), weights, *size, *stride))


def distinct_rows(rows: Array) -> Distinct:
    """Finds the distinct rows of int32 (rows, size)."""
    found = distinct_windows(rows[:, None], (1, rows.shape[1]), (1, 1))
    return found._replace(places=found.places.reshape(-1))


@compiled
def _number(
    grids: Array, weights: Array, height: int, width: int, down: int, across: int
) -> tuple[Array, Array, Array]:
    rows, columns = (grids.shape[1] - height) // down + 1, (grids.shape[2] - width) // across + 1
    places = np.empty((len(grids), rows, columns), np.int32)
    flat, inside = grids.reshape(-1), np.arange(height * width)
    # Unsigned, as Numba checks every signed index for being negative.
    offsets = (inside // width * grids.shape[2] + inside % width).astype(np.uint64)
    # Each window is copied to the first free row, and stays there if it is new.
    values = np.empty((places.size, len(offsets)), np.int32)
    hashes = np.empty(places.size, np.int32)
    counts, slots = np.zeros(places.size, np.int32), _slots(hashes[:0], 1024)
    found = 0

    # A row of all the grids at a time: its windows are alike, so their entries stay in the cache.
    for row in range(rows):
        for grid in range(len(grids)):
            if 2 * (found + columns) > len(slots):
                slots = _slots(hashes[:found], 4 * (found + columns))
            for column in range(columns):
                top = grid * grids.shape[1] + row * down
                start, mixed = np.uint64(top * grids.shape[2] + column * across), 0
                for i in range(len(offsets)):
                    value = flat[start + offsets[i]]
                    values[found, i], mixed = value, (mixed + value) * MIXER
                hashed = np.int32(mixed >> 32)
                hashes[found], slot = hashed, hashed & (len(slots) - 1)
                while slots[slot, 0] != EMPTY:
                    number, differing = slots[slot, 0], slots[slot, 1] ^ hashed
                    for i in range(0 if differing else len(offsets)):
                        differing |= values[number, i] ^ values[found, i]
                    if not differing:
                        break
                    slot = (slot + 1) & (len(slots) - 1)
                if slots[slot, 0] == EMPTY:
                    slots[slot, 0], slots[slot, 1] = found, hashed
                    found += 1
                places[grid, row, column] = slots[slot, 0]
                counts[slots[slot, 0]] += weights[grid]
    return values[:found].copy(), places, counts[:found].copy()


@compiled
def _slots(hashes: Array, least: int) -> Array:
    """Returns a hash table of (number, hash) for linear probing. Its length is a power of 2."""
    slots = np.full((2 ** int(np.ceil(np.log2(least))), 2), EMPTY, np.int32)
    for number in range(len(hashes)):
        slot = hashes[number] & (len(slots) - 1)
        while slots[slot, 0] != EMPTY:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot, 0], slots[slot, 1] = number, hashes[number]
    return slots
