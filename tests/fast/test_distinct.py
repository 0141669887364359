import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from contrastlab.fast.distinct import MIXER, distinct_rows, distinct_windows, round_size


@pytest.mark.parametrize("seed", range(12))
def test_windows_are_numbered_as_numpy_numbers_them(seed):
    rng = np.random.default_rng(seed)
    size, stride = (tuple(rng.integers(1, 4, 2).tolist()) for _ in range(2))
    values = rng.integers(-(2**31), 2**31, rng.choice([1, 2, 5000]), dtype=np.int32)
    grids = rng.choice(values, (rng.integers(1, 40), *rng.integers(3, 30, 2)))
    windows = sliding_window_view(grids, size, (1, 2))[:, :: stride[0], :: stride[1]]
    windows = windows.reshape(*windows.shape[:3], -1)

    found = distinct_windows(grids, size, stride)

    assert np.array_equal(found.values[found.places], windows)
    assert len(found.values) == len(np.unique(windows.reshape(-1, windows.shape[3]), axis=0))
    assert np.array_equal(found.counts, np.bincount(found.places.flat))


def test_rows_with_the_same_hash_stay_apart():
    rows = np.random.default_rng(0).integers(2**31, size=(400_000, 2), dtype=np.int32)
    wide = rows.astype(np.int64)
    hashes = ((wide[:, 0] * MIXER + wide[:, 1]) * MIXER) >> 32
    assert len(np.unique(hashes)) < len(rows), "this sample has collisions"
    found = distinct_rows(rows)
    assert np.array_equal(found.values[found.places], rows)


def test_padding_gives_few_sizes_and_changes_no_row():
    sizes = np.array([round_size(size) for size in range(1000, 2000)])
    assert len({*sizes}) <= 17
    assert np.all(sizes >= np.arange(1000, 2000))
    assert np.all(sizes <= np.arange(1000, 2000) * 17 / 16)

    rows = np.array([[1, 2], [3, 4], [1, 2]], np.int32)
    found = distinct_rows(rows).padded()
    assert len(found.values) == 16
    assert np.array_equal(found.values[found.places], rows)
    assert np.array_equal(found.counts, np.bincount(found.places, minlength=16))
