"""The compiled loops of mlp.py: products with the few ReLUs that leave their usual state."""

from typing import NamedTuple

import numpy as np

from contrastlab.fast.distinct import Array, compiled

BLOCK = 64  # rows, whose gradients stay in the cache


class Exceptions(NamedTuple):
    starts: Array
    """(rows + 1,) Where each row's are."""
    units: Array
    values: Array
    """What the ReLU's output lacks if it is taken to be in its usual state."""


@compiled
def exceptions_of(before: Array, usually_on: Array) -> Exceptions:
    """`before` are the ReLUs' inputs: (rows, units)."""
    starts, differs = np.zeros(len(before) + 1, np.int64), np.empty(before.shape, np.uint8)
    for row in range(len(before)):
        for unit in range(before.shape[1]):
            differs[row, unit] = (before[row, unit] > 0) != usually_on[unit]
        starts[row + 1] = starts[row] + differs[row].sum()
    units, values = np.empty(starts[-1] + 1, np.uint32), np.empty(starts[-1], before.dtype)
    for row in range(len(before)):
        total = np.uint64(starts[row])
        for unit in range(before.shape[1]):  # without a branch, which could not be foreseen
            units[total] = unit
            total += differs[row, unit]
        for at in range(starts[row], starts[row + 1]):
            values[at] = abs(before[row, units[at]])
    return Exceptions(starts, units[:-1], values)


@compiled
def add_sparse_product(sparse: Exceptions, matrix: Array, totals: Array) -> None:
    """Adds `sparse @ matrix` to `totals`."""
    starts, units, values = sparse
    zero = totals.dtype.type(0)
    for row in range(len(totals)):
        total, last = totals[row], starts[row + 1] - 1
        for at in range(starts[row], last + 1, 4):  # four at a time saves loads and stores
            j, k, n = min(at + 1, last), min(at + 2, last), min(at + 3, last)
            p, q, r, s = units[at], units[j], units[k], units[n]
            a, b = values[at], values[j] if j > at else zero
            c, d = values[k] if k > j else zero, values[n] if n > k else zero
            for i in range(len(total)):
                total[i] += (
                    a * matrix[p, i] + b * matrix[q, i] + c * matrix[r, i] + d * matrix[s, i]
                )


@compiled
def sparse_gradients(sparse: Exceptions, matrix: Array, gradient: Array, totals: Array) -> Array:
    """The backward pass of `add_sparse_product`.

    It adds the matrix's gradient to `totals`, and returns that of the values.
    """
    starts, units, values = sparse
    by_values, zero = np.empty_like(values), totals.dtype.type(0)
    rows, places = np.empty((2, len(matrix), BLOCK), np.uint32)
    for first in range(0, len(gradient), BLOCK):
        counts = np.zeros(len(matrix), np.int64)
        for row in range(first, min(first + BLOCK, len(gradient))):
            for at in range(starts[row], starts[row + 1]):
                unit = units[at]
                rows[unit, counts[unit]], places[unit, counts[unit]] = row, at
                counts[unit] += 1
        for unit in range(len(matrix)):
            row_of, place_of, last = rows[unit], places[unit], counts[unit] - 1
            for at in range(0, last + 1, 4):
                j, k, n = min(at + 1, last), min(at + 2, last), min(at + 3, last)
                p, q, r, s = row_of[at], row_of[j], row_of[k], row_of[n]
                a, b = values[place_of[at]], values[place_of[j]] if j > at else zero
                c = values[place_of[k]] if k > j else zero
                d = values[place_of[n]] if n > k else zero
                by_a = by_b = by_c = by_d = zero
                for i in range(matrix.shape[1]):
                    w, x, y, z = gradient[p, i], gradient[q, i], gradient[r, i], gradient[s, i]
                    totals[unit, i] += a * w + b * x + c * y + d * z
                    by_a += matrix[unit, i] * w
                    by_b += matrix[unit, i] * x
                    by_c += matrix[unit, i] * y
                    by_d += matrix[unit, i] * z
                by_values[place_of[at]], by_values[place_of[j]] = by_a, by_b
                by_values[place_of[k]], by_values[place_of[n]] = by_c, by_d
    return by_values


@compiled
def add_transposed_product(sparse: Exceptions, matrix: Array, totals: Array) -> None:
    """Adds `sparse.T @ matrix` to `totals`."""
    starts, units, values = sparse
    for row in range(len(matrix)):
        for at in range(starts[row], starts[row + 1]):
            unit, value = units[at], values[at]
            for i in range(matrix.shape[1]):
                totals[unit, i] += value * matrix[row, i]
