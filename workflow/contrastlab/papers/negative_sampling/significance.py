"""Welch's tests between the methods of Tables 1 to 3."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from contrastlab.jobs.outputs import Output
from contrastlab.papers.negative_sampling.tables import table_cells
from contrastlab.report.labels import (
    WELCH_HEADINGS,
    WELCH_NOTE,
    changes_note,
    collapse_note,
    dataset_label,
    mark_collapsed,
    method_label,
    preset_note,
    presets_note,
    scale_name,
    welch_cells,
)
from contrastlab.report.scores import Record
from contrastlab.report.statistics import with_holm
from contrastlab.report.summaries import compare
from contrastlab.report.typeset import TextTable
from contrastlab.report.writer import NothingToShow, Writer


def write_welch(output: Output, writer: Writer) -> None:
    """Tests each pair of methods in each cell. A table's tests are one family for Holm."""
    tables = writer.read_tables(output)
    tests = pd.DataFrame([test for name in tables for test in _tests(output, name, tables[name])])
    if tests.empty:
        raise NothingToShow(
            "no table has two methods to compare: add to methods, or to table3.methods"
        )
    tests = with_holm(tests, ["table"])
    writer.table(tests, _text_table(tests))


def _tests(output: Output, table: str, scores: pd.DataFrame) -> Iterator[Record]:
    cells = {cell.name: cell._asdict() for cell in table_cells(table, output.horizons)}
    for (dataset, slots), block in scores.groupby(["dataset", "slots"], sort=False):
        # The later row is a, so that a sampler's gain over the baseline above it is positive.
        for b, a in combinations((run for _, run in block.groupby("run", sort=False)), 2):
            both = pd.concat([a.head(1), b.head(1)])
            at_scale = set(both["scale"]) == {"paper"}
            # A record's table can join rows of different scales and warm-ups.
            shared = ["warmup_policy", *["preset", "changes"] * (not at_scale)]
            if (both.filter(shared).nunique() > 1).any():
                continue
            where = {"table": table, "dataset": dataset, "slots": slots}
            models = dict(zip(("model_a", "model_b"), both["model"], strict=True))
            origin = {key: a[key].iloc[0] for key in ("preset", "changes")}
            origin["scale"] = "paper" if at_scale else "other"
            for test in compare(a, b, cells, capped=True):
                yield where | cells[test.pop("score")] | models | test | origin


def _text_table(tests: pd.DataFrame) -> TextTable:
    """Returns only global Hits@1 at the longest horizon, so that it fits a page."""
    steps, lines, scales = tests["steps"].max(), [], []
    for test in tests.to_dict("records"):
        if (test["scope"], test["steps"], test["metric"]) != ("global", steps, "hits1"):
            continue
        scales.append(scale_name(test["preset"], test["scale"] == "paper"))
        pair = f"{method_label(test['model_a'])} vs {method_label(test['model_b'])}"
        lines.append(
            [
                f"Table {test['table'][-1]}, {dataset_label(test['dataset'])}",
                mark_collapsed(pair, test["collapsed"]),
                str(test["slots"]),
                f"{test['seeds_a']}, {test['seeds_b']}",
                *welch_cells(test, decimals=1),
            ]
        )
    headings = ["Data set", "Models", "Slots", "Seeds", *WELCH_HEADINGS]
    caption = (
        f"Two-sided Welch's tests of global {steps}-step Hits@1. {WELCH_NOTE} "
        "Holm p is p corrected for all of a table's tests, which welch.csv lists. "
    )
    at_scale = [line[0] for line, scale in zip(lines, scales, strict=True) if scale == "paper"]
    if several := presets_note(tests["preset"]):
        headings.append("Scale")
        lines = [[*line, scale] for line, scale in zip(lines, scales, strict=True)]
    caption += several or preset_note(tests["preset"][0], at_scale, len(at_scale) == len(lines))
    caption += changes_note(tests["changes"]) + collapse_note(tests["collapsed"])
    return TextTable([("", heading) for heading in headings], lines, caption, text_columns=2)
