"""Welch's test between each pair of methods in each cell of the tables."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

import pandas as pd

from contrastlab.config.sections import HORIZONS
from contrastlab.errors import ContrastlabError
from contrastlab.report import words
from contrastlab.report.per_seed import collapsed, labels, values
from contrastlab.report.statistics import Sample, holm, welch
from contrastlab.report.tables import CELLS
from contrastlab.report.typeset import TextTable

FIGURES = ["Difference", "95% interval", "t", "df", "p", "Holm p", "d"]


def compare(per_seed: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """From each table's per-seed scores, by name. A table's tests are one family for Holm."""
    tests = pd.DataFrame([test for pair in per_seed.items() for test in _tests(*pair)])
    if tests.empty:
        raise ContrastlabError("no table has two methods to compare: add to table3.methods")
    adjusted = tests.groupby("table")["p"].transform(lambda p: holm(p.tolist()))
    tests.insert(list(tests).index("p") + 1, "p_holm", adjusted)
    return tests


def _tests(table: str, scores: pd.DataFrame) -> Iterator[dict[str, object]]:
    for _, block in scores.groupby(["dataset", "slots"], sort=False):
        runs = [run for _, run in block.groupby("run", sort=False)]
        # The later row is a, so that a sampler's gain over the baseline above it is positive.
        for (run_b, run_a), cell in product(combinations(runs, 2), CELLS[table]):
            a, b = (Sample.of(values(run, cell).tolist()) for run in (run_a, run_b))
            yield {
                "table": table,
                **labels(block, ["dataset", "slots"]),
                **cell._asdict(),
                "model_a": run_a["model"].iloc[0],
                "model_b": run_b["model"].iloc[0],
                "mean_a": a.mean,
                "mean_b": b.mean,
                "seeds_a": a.size,
                "seeds_b": b.size,
                **welch(a, b)._asdict(),
                "collapsed": collapsed(run_a) + collapsed(run_b),
                **labels(block, ["preset", "changes"]),
            }


def figures_of(test: Mapping[Any, Any], places: int) -> list[str]:
    """The cells under FIGURES."""
    difference = f"{test['difference']:+.{places}f}"
    if test["reason"]:
        return [difference, test["reason"], *[""] * 5]
    forms = {"t": ".2f", "df": ".1f", "p": ".2g", "p_holm": ".2g", "effect_size": ".1f"}
    span = f"{test['ci_low']:.{places}f} to {test['ci_high']:.{places}f}"
    return [difference, span, *(format(test[name], form) for name, form in forms.items())]


def display(tests: pd.DataFrame) -> TextTable:
    """Global 10-step Hits@1 alone, which the paper's claims are about, so that it fits a page."""
    steps = max(HORIZONS)
    lines = []
    for test in tests.to_dict("records"):
        if (test["scope"], test["steps"], test["metric"]) != ("global", steps, "hits1"):
            continue
        pair = f"{words.METHODS[test['model_a']]} vs {words.METHODS[test['model_b']]}"
        lines.append(
            [
                f"Table {test['table'][-1]}, {words.dataset(test['dataset'])}",
                words.marked(pair, test["collapsed"]),
                str(test["slots"]),
                f"{test['seeds_a']}, {test['seeds_b']}",
                *figures_of(test, places=1),
            ]
        )
    headings = ["Data set", "Models", "Slots", "Seeds", *FIGURES]
    caption = (
        f"Two-sided Welch's tests of global {steps}-step Hits@1. A difference is the "
        "first model's mean less the second's, in points. Holm's adjustment is "
        f"over all of a table's tests, which welch.csv lists. {words.preset(tests['preset'][0])}"
    )
    caption += words.changes(tests["changes"]) + words.collapse(tests["collapsed"])
    return TextTable([("", heading) for heading in headings], lines, caption, text_columns=2)
