"""Tests each method against ST-DIM (C): over seeds within a game, and paired over games."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import pandas as pd

from contrastlab.config.methods import REFERENCE_METHOD
from contrastlab.jobs.outputs import Output
from contrastlab.papers.bvsdim.scores import at_level, interval_over_games, skip_label
from contrastlab.report.labels import (
    PROBE_NOTES,
    changes_note,
    collapse_note,
    count_of,
    mark_collapsed,
    method_label,
    preset_note,
)
from contrastlab.report.statistics import Sample, tally, wilcoxon, with_holm
from contrastlab.report.summaries import compare, count_collapsed
from contrastlab.report.typeset import TextTable
from contrastlab.report.writer import NothingToShow, Writer

COLUMNS = [
    *("table", "frame_skip", "method_a", "method_b", "test", "game", "games", "seeds"),
    *("mean_a", "mean_b", "difference", "ci_low", "ci_high", "t", "df", "w", "p", "p_holm"),
    *("effect_size", "wins", "ties", "losses", "reason", "collapsed", "preset", "changes"),
]


COUNTS = ["wins", "ties", "losses"]


def write_tests(output: Output, writer: Writer) -> None:
    """Writes the tests, with Holm's adjustment within each table and kind of test."""
    tables = writer.read_tables(output)
    records = [test for name in tables for test in _tests(name, tables[name])]
    if not records:
        raise NothingToShow(
            f"nothing can be compared with {REFERENCE_METHOD}: add to methods, or to bvsdim.methods"
        )
    tests = pd.DataFrame(records, columns=COLUMNS).astype(dict.fromkeys(COUNTS, "Int64"))
    tests = with_holm(tests, ["table", "test"])
    writer.table(tests, _text_table(tests))


def _tests(table: str, per_seed: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for skip, scores in at_level(per_seed, "game").groupby("frame_skip"):
        f1 = scores.pivot(index=["game", "seed"], columns="method", values="f1")
        methods = list(scores["method"].unique())
        for method in methods if REFERENCE_METHOD in methods else []:
            if method == REFERENCE_METHOD:
                continue
            pair = f1[[method, REFERENCE_METHOD]]
            labels = {
                "table": table,
                "frame_skip": skip,
                "method_a": method,
                "method_b": REFERENCE_METHOD,
            }
            labels |= {"seeds": scores["seed"].nunique()}
            labels |= {name: scores[name].iloc[0] for name in ("preset", "changes")}
            both = scores[scores["method"].isin([method, REFERENCE_METHOD])]
            for game, part in both.assign(score="f1", value=both["f1"]).groupby("game"):
                a, b = (part[part["method"] == name] for name in pair)
                [test] = compare(a, b, ["f1"], capped=False)
                yield labels | {"test": "welch", "game": game, "games": 1} | test
            labels["collapsed"] = count_collapsed(both)
            leads = (pair[method] - pair[REFERENCE_METHOD]).rename("lead").reset_index()
            labels["ci_low"], labels["ci_high"] = interval_over_games(leads, "lead")
            yield labels | _paired(*(pair[name].groupby("game").mean().tolist() for name in pair))


def _paired(a: list[float], b: list[float]) -> dict[str, Any]:
    means = {"games": len(a), "mean_a": Sample.of(a).mean, "mean_b": Sample.of(b).mean}
    counts = dict(zip(COUNTS, tally(a, b), strict=True))
    return {"test": "wilcoxon"} | means | counts | wilcoxon(a, b)._asdict()


def _text_table(tests: pd.DataFrame) -> TextTable:
    """Returns only the paired tests, so that the table fits a page."""
    lines = []
    for test in tests[tests["test"] == "wilcoxon"].to_dict("records"):
        figures = [f"{test['w']:g}", f"{test['p']:.2g}", f"{test['p_holm']:.2g}"]
        lines.append(
            [
                f"Table {test['table'][-1]}, {skip_label(test['frame_skip'])}",
                mark_collapsed(method_label(test["method_a"]), test["collapsed"]),
                str(test["games"]),
                "/".join(str(test[name]) for name in COUNTS),
                f"{test['difference']:+.3f}",
                "" if isnan(test["ci_low"]) else f"{test['ci_low']:.3f} to {test['ci_high']:.3f}",
                *([test["reason"], "", ""] if test["reason"] else figures),
            ]
        )
    headings = [
        "Scores",
        "Method",
        "Games",
        "Wins/ties/losses",
        "Difference",
        "95% interval",
        "W",
        "p",
        "Holm p",
    ]
    caption = (
        f"Two-sided Wilcoxon signed-rank tests of F1 against {method_label(REFERENCE_METHOD)}, "
        f"paired by game, on the means of {count_of(tests['seeds'][0], 'seed')}. "
        "Intervals are from a bootstrap over games, and over seeds within them. tests.csv also "
        f"has Welch's test within each game. {PROBE_NOTES['benchmark']} "
        + preset_note(tests["preset"][0])
    )
    caption += changes_note(tests["changes"]) + collapse_note(tests["collapsed"], probed=True)
    return TextTable([("", heading) for heading in headings], lines, caption, text_columns=2)
