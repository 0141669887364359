"""Ranks worked by hand."""

from itertools import permutations

import numpy as np
import pytest

from contrastlab.evaluation.protocols import authors_global, authors_local, described

# The target is always the third candidate.
DISTANCES = np.array(
    [
        [5.0, 4, 1, 3],  # nearest
        [2.0, 9, 2, 9],  # tied with an earlier one
        [9.0, 9, 2, 2],  # tied with a later one
        [1.0, 2, 3, 9],  # behind two, the nearest a duplicate
        [2.0, 1, 3, 9],  # behind two, the other one a duplicate
    ]
)
TARGET = np.full(5, 2)
SAME = np.array([[0, 0, 1, 0]] * 3 + [[1, 0, 1, 0]] * 2, bool)
NONE, ALL = np.zeros((5, 4), bool), np.ones((5, 4), bool)


@pytest.mark.parametrize(
    ("protocol", "same", "alike", "hits", "reciprocal_ranks"),
    [
        *(
            (protocol, NONE, NONE, [1, 0, 0, 0, 0], [1, 1 / 2, 1 / 2, 1 / 3, 1 / 3])
            for protocol in (authors_global, authors_local, described)
        ),
        (authors_global, NONE, ALL, [1, 1, 1, 0, 0], [1, 1, 1, 1 / 3, 1 / 3]),
        (authors_global, SAME, NONE, [1, 0, 0, 1, 0], [1, 1 / 2, 1 / 2, 1 / 3, 1 / 3]),
        (authors_local, NONE, ALL, [1, 0, 1, 0, 0], [1, 1 / 2, 1, 1 / 3, 1 / 3]),
        (authors_local, SAME, ALL, [1, 0, 1, 1, 0], [1, 1 / 2, 1, 1 / 3, 1 / 3]),
        (described, NONE, ALL, [1, 1 / 2, 1 / 2, 0, 0], [1, 3 / 4, 3 / 4, 1 / 3, 1 / 3]),
        (described, SAME, ALL, [1, 1 / 2, 1 / 2, 0, 0], [1, 3 / 4, 3 / 4, 1 / 2, 1 / 2]),
    ],
)
def test_ranks(protocol, same, alike, hits, reciprocal_ranks):
    ranked = protocol(DISTANCES, TARGET, same, alike)
    assert ranked.hit.tolist() == pytest.approx(hits)
    assert ranked.reciprocal_rank.tolist() == pytest.approx(reciprocal_ranks)


def test_described_is_the_mean_over_all_ways_to_break_ties_with_what_looks_alike():
    rng = np.random.default_rng(0)
    distances, target = rng.integers(3, size=(40, 5)).astype(float), rng.integers(5, size=40)
    same, alike = rng.random((2, 40, 5)) < 0.3
    alike[np.arange(40), target] = True
    ranked = described(distances, target, same, alike)
    for query, own in enumerate(target):
        kept = [c for c in range(5) if c == own or not same[query, c]]
        key = (distances[query] + alike[query] / 2).__getitem__
        ranks = np.array([1 + sorted(order, key=key).index(own) for order in permutations(kept)])
        assert ranked.hit[query] == pytest.approx((ranks == 1).mean())
        assert ranked.reciprocal_rank[query] == pytest.approx((1 / ranks).mean())
