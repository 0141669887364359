"""Tests of each method against ST-DIM (C): over seeds within a game, and paired over games."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from contrastlab.config.methods import REFERENCE
from contrastlab.errors import ContrastlabError
from contrastlab.report import words as common
from contrastlab.report.bvsdim import words
from contrastlab.report.bvsdim.per_seed import at_level
from contrastlab.report.per_seed import collapsed
from contrastlab.report.statistics import Sample, holm, tally, welch, wilcoxon
from contrastlab.report.typeset import TextTable

COLUMNS = [
    *("table", "frame_skip", "method_a", "method_b", "test", "game", "games", "seeds"),
    *("mean_a", "mean_b", "difference", "ci_low", "ci_high", "t", "df", "w", "p", "p_holm"),
    *("effect_size", "wins", "ties", "losses", "reason", "collapsed", "preset", "changes"),
]
COUNTS = ["wins", "ties", "losses"]


def compare(per_seed: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """From each table's per-seed scores. A table's tests of one kind are a family for Holm."""
    records = [test for pair in per_seed.items() for test in _tests(*pair)]
    if not records:
        raise ContrastlabError(f"no method can be compared with {REFERENCE}: add to bvsdim.methods")
    tests = pd.DataFrame(records, columns=COLUMNS).astype(dict.fromkeys(COUNTS, "Int64"))
    tests["p_holm"] = tests.groupby(["table", "test"])["p"].transform(lambda p: holm(p.tolist()))
    return tests


def _tests(table: str, per_seed: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for skip, scores in at_level(per_seed, "game").groupby("frame_skip"):
        f1 = scores.pivot(index=["game", "seed"], columns="method", values="f1")
        methods = list(scores["method"].unique())
        for method in methods if REFERENCE in methods else []:
            if method == REFERENCE:
                continue
            pair = f1[[method, REFERENCE]]
            labels = {"table": table, "frame_skip": skip, "method_a": method, "method_b": REFERENCE}
            labels |= {"seeds": scores["seed"].nunique()}
            labels |= {name: scores[name].iloc[0] for name in ("preset", "changes")}
            both = scores[scores["method"].isin([method, REFERENCE])]
            for game, seeds in pair.groupby("game"):
                a, b = (Sample.of(seeds[name].tolist()) for name in pair)
                means = {"game": game, "games": 1, "mean_a": a.mean, "mean_b": b.mean}
                means["collapsed"] = collapsed(both[both["game"] == game])
                yield labels | means | {"test": "welch"} | welch(a, b)._asdict()
            labels["collapsed"] = collapsed(both)
            yield labels | _paired(*(pair[name].groupby("game").mean().tolist() for name in pair))


def _paired(a: list[float], b: list[float]) -> dict[str, Any]:
    means = {"games": len(a), "mean_a": Sample.of(a).mean, "mean_b": Sample.of(b).mean}
    counts = dict(zip(COUNTS, tally(a, b), strict=True))
    return {"test": "wilcoxon"} | means | counts | wilcoxon(a, b)._asdict()


def display(tests: pd.DataFrame) -> TextTable:
    """The paired tests alone, so that it fits a page."""
    lines = []
    for test in tests[tests["test"] == "wilcoxon"].to_dict("records"):
        figures = [f"{test['w']:g}", f"{test['p']:.2g}", f"{test['p_holm']:.2g}"]
        lines.append(
            [
                f"Table {test['table'][-1]}, {words.skip(test['frame_skip'])}",
                common.marked(words.method(test["method_a"]), test["collapsed"]),
                str(test["games"]),
                "/".join(str(test[name]) for name in COUNTS),
                f"{test['difference']:+.3f}",
                *([test["reason"], "", ""] if test["reason"] else figures),
            ]
        )
    headings = ["Scores", "Method", "Games", "Wins/ties/losses", "Difference", "W", "p", "Holm p"]
    caption = (
        f"Two-sided Wilcoxon signed-rank tests of F1 against {words.method(REFERENCE)}, paired by "
        f"game, on the means of {words.count(tests['seeds'][0], 'seed')}. tests.csv also has "
        f"Welch's test within each game. {common.preset(tests['preset'][0])}"
    )
    caption += common.changes(tests["changes"]) + common.collapse(tests["collapsed"])
    return TextTable([("", heading) for heading in headings], lines, caption, text_columns=2)
