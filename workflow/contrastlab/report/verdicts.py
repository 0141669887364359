"""The tests behind a verdict, as pure functions of summary figures."""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple

from contrastlab.report.statistics import Sample, welch, wilcoxon

SUPPORTED, CONTRADICTED, UNDECIDED = "supported", "contradicted", "not enough evidence"
NEARLY_TWICE = 1.9


class Outcome(NamedTuple):
    verdict: str
    p: float = nan
    reason: str = ""
    """Why no test could be made."""


def greater(a: Sample, b: Sample, level: float, factor: float = 1) -> Outcome:
    """Tests whether a exceeds `factor` times b."""
    test = welch(a, Sample(factor * b.mean, factor * b.std, b.size))
    return _signed(test.difference, test.p, level, test.reason)


def doubles(a: Sample, b: Sample, level: float) -> Outcome:
    """Tests that a exceeds b, and requires a ratio within 5% of 2. No test can show exactly 2."""
    twice, more = greater(a, b, level, factor=2), greater(a, b, level)
    if twice.verdict == CONTRADICTED:
        return twice
    return more if a.mean >= NEARLY_TWICE * b.mean else more._replace(verdict=UNDECIDED)


def no_gain(a: Sample, b: Sample, level: float, margin: float) -> Outcome:
    """Tests that a leads by less than `margin`. A mere lack of significance would show nothing."""
    within = greater(b._replace(mean=b.mean + margin), a, level)
    gain = greater(a, b, level)
    if within.verdict != SUPPORTED and gain.verdict == SUPPORTED:
        return gain._replace(verdict=CONTRADICTED)
    return within


def paired(a: Sequence[float], b: Sequence[float], level: float) -> Outcome:
    """Tests whether a exceeds b, paired by game."""
    test = wilcoxon(a, b)
    # The mean difference can have the other sign, by one game that is far out.
    leads = sorted((x - y for x, y in zip(a, b, strict=True) if round(x - y, 9)), key=abs)
    direction = sum(rank * (1 if lead > 0 else -1) for rank, lead in enumerate(leads, 1))
    return _signed(direction, test.p, level, test.reason)


def overall(verdicts: Sequence[str]) -> str:
    """Returns a claim's verdict. One case can contradict it, and support needs every case."""
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return SUPPORTED if set(verdicts) == {SUPPORTED} else UNDECIDED


def _signed(direction: float, p: float, level: float, reason: str) -> Outcome:
    if reason or p >= level:
        return Outcome(UNDECIDED, p, reason)
    return Outcome(SUPPORTED if direction > 0 else CONTRADICTED, p)
