"""Statistics over seeds and games, as pure functions."""

from collections.abc import Sequence
from math import nan, sqrt
from statistics import mean, stdev
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats

RESAMPLES = 10_000


class Sample(NamedTuple):
    mean: float
    std: float
    size: int

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        # Scores that are equal may still differ in their last bits, by the order of a sum.
        rounded = [round(value, 9) for value in values]
        return cls(mean(rounded), stdev(rounded) if len(values) > 1 else nan, len(values))


class Welch(NamedTuple):
    """A two-sided test of a - b. If it cannot be made, `reason` says why and the rest is NaN."""

    difference: float
    ci_low: float = nan
    ci_high: float = nan
    t: float = nan
    df: float = nan
    p: float = nan
    effect_size: float = nan
    """Cohen's d, against the mean of the two variances, which need not be equal."""
    reason: str = ""


def interval(sample: Sample) -> tuple[float, float]:
    """Returns Student's 95% interval of the mean, or NaN for one seed."""
    reach = stats.t.ppf(0.975, sample.size - 1) * sample.std / sqrt(sample.size)
    return sample.mean - reach, sample.mean + reach


def bootstrap_interval(by_game: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Returns the 95% percentile interval of the mean over games, or NaN for one game.

    It resamples the games, and then each drawn game's seeds, whose counts must be equal.
    """
    if len(by_game) < 2:
        return nan, nan
    scores, rng = np.array(by_game), np.random.default_rng(0)
    games, seeds = scores.shape
    drawn, means = rng.integers(games, size=(games, RESAMPLES, 1)), np.zeros(RESAMPLES)
    for game in drawn:
        means += scores[game, rng.integers(seeds, size=(RESAMPLES, seeds))].mean(1) / games
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def welch(a: Sample, b: Sample, collapsed: object = False) -> Welch:
    """A `collapsed` world model's score is set by a rule, and so is no sample to test."""
    difference = a.mean - b.mean
    if collapsed:
        return Welch(difference, reason="collapsed")
    if min(a.size, b.size) < 2:
        return Welch(difference, reason="one seed")
    if a.std == b.std == 0:
        return Welch(difference, reason="no variance")
    t, p = stats.ttest_ind_from_stats(*a, *b, equal_var=False)
    # SciPy gives the degrees of freedom only from raw values, which published tables lack.
    share_a, share_b = a.std**2 / a.size, b.std**2 / b.size
    df = (share_a + share_b) ** 2 / (share_a**2 / (a.size - 1) + share_b**2 / (b.size - 1))
    low, high = stats.t.interval(0.95, df, difference, sqrt(share_a + share_b))
    return Welch(difference, low, high, t, df, p, difference / sqrt((a.std**2 + b.std**2) / 2))


class Wilcoxon(NamedTuple):
    """A two-sided signed-rank test of a - b. If it cannot be made, `reason` says why."""

    difference: float
    w: float = nan
    p: float = nan
    reason: str = ""


def wilcoxon(a: Sequence[float], b: Sequence[float]) -> Wilcoxon:
    """Returns the signed-rank test of scores paired by game. Equal pairs are left out."""
    differences = [round(x - y, 9) for x, y in zip(a, b, strict=True)]
    if len(differences) < 2:
        return Wilcoxon(mean(differences), reason="one game")
    if not any(differences):
        return Wilcoxon(0, reason="no difference")
    w, p = stats.wilcoxon(differences)
    return Wilcoxon(mean(differences), float(w), float(p))


def outcome(a: float, b: float) -> str:
    """Returns win, tie or loss. As in Mengistu et al., rounded scores within 0.01 tie."""
    lead = round(100 * (round(a, 2) - round(b, 2)))
    return "tie" if abs(lead) <= 1 else "win" if lead > 0 else "loss"


def tally(a: Sequence[float], b: Sequence[float]) -> list[int]:
    """Returns the wins, ties and losses of a."""
    outcomes = [outcome(*pair) for pair in zip(a, b, strict=True)]
    return [outcomes.count(name) for name in ("win", "tie", "loss")]


def holm(p_values: Sequence[float]) -> list[float]:
    """Returns p-values with Holm's adjustment. A NaN stays, and is not counted as a test."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(value) for value in p]


def with_holm(tests: pd.DataFrame, families: list[str]) -> pd.DataFrame:
    """Returns the tests with `p_holm` after `p`. Equal values of `families` form one family."""
    p = tests.groupby(families)["p"] if families else tests["p"].groupby(lambda _: 0)
    adjusted = tests.drop(columns="p_holm", errors="ignore")
    adjusted.insert(
        list(adjusted).index("p") + 1, "p_holm", p.transform(lambda x: holm(x.tolist()))
    )
    return adjusted
