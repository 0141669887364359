from math import isnan, nan

import numpy as np
import pytest
from scipy import stats

from contrastlab.report.statistics import Sample, bootstrap_interval, holm, interval, welch


# Means, deviations and seeds of 10-step Hits@1, as published in Table 2 of Biza et al.
@pytest.mark.parametrize(
    ("a", "b", "p"),
    [
        ((22.7, 3.2, 20), (16.1, 2.9, 5), "0.0033"),
        ((21.5, 4.9, 20), (18.9, 3.0, 5), "0.16"),
        ((46.5, 10.8, 5), (41.4, 13.4, 20), "0.4"),
        ((36.6, 4.5, 5), (36.1, 11.8, 20), "0.88"),
        ((22.7, 3.2, 20), (19.0, 3.6, 20), "0.0015"),
        ((21.5, 4.9, 20), (16.0, 3.1, 20), "0.00018"),
        ((41.4, 13.4, 20), (34.3, 7.7, 20), "0.049"),
        ((36.1, 11.8, 20), (22.6, 11.4, 20), "0.00072"),
    ],
)
def test_p_values_of_the_published_table(a, b, p):
    assert f"{welch(Sample(*a), Sample(*b)).p:.2g}" == p


def test_agrees_with_scipy_on_raw_values():
    a, b = [3.0, 9, 4, 8, 6], [1.0, 2, 3]
    ours, theirs = welch(Sample.of(a), Sample.of(b)), stats.ttest_ind(a, b, equal_var=False)
    assert (ours.t, ours.df, ours.p) == pytest.approx((theirs.statistic, theirs.df, theirs.pvalue))
    assert (ours.ci_low, ours.ci_high) == pytest.approx(theirs.confidence_interval())
    assert ours.effect_size == pytest.approx(4 / ((6.5 + 1) / 2) ** 0.5)
    assert interval(Sample.of(a)) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("a", "b", "reason"),
    [([5.0], [1.0, 3.0], "one seed"), ([3.3, 1.1 + 2.2], [0.3, 0.3], "no variance")],
)
def test_no_p_is_made_up(a, b, reason):
    result = welch(Sample.of(a), Sample.of(b))
    assert (result.difference, result.reason) == (pytest.approx(3), reason)
    assert all(map(isnan, result[1:-1]))
    assert all(map(isnan, interval(Sample.of([5.0]))))


def test_holm_worked_by_hand():
    adjusted = holm([0.04, nan, 0.01, 0.035, 0.6, 0.7])
    assert adjusted == pytest.approx([0.14, nan, 0.05, 0.14, 1, 1], nan_ok=True)


def test_bootstrap_over_games_is_scipys_and_widens_with_the_seeds_spread():
    games = np.random.default_rng(0).uniform(size=22)
    theirs = stats.bootstrap([games], np.mean, method="percentile", rng=1).confidence_interval
    low, high = bootstrap_interval(games[:, None].tolist())
    assert (low, high) == pytest.approx(theirs, abs=0.005)
    wide_low, wide_high = bootstrap_interval((games[:, None] + [-0.5, 0.5]).tolist())
    assert wide_low < low - 0.02 < high + 0.02 < wide_high
    assert np.isnan(bootstrap_interval([[0.1, 0.2]])).all()
