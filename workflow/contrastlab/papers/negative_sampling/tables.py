"""Tables 1 to 3, the control of section 4.1, and Welch's tests between their methods."""

from collections.abc import Iterator
from itertools import combinations, product

import pandas as pd

from contrastlab.config.sections import HORIZONS
from contrastlab.jobs.outputs import Output
from contrastlab.papers.negative_sampling.scores import (
    ROW_HEADINGS,
    beaten_cells,
    cell_values,
    first_values,
    mean_and_std_columns,
    ranking_scores,
    row_labels,
    summary_row,
    table_note,
    with_seeds_and_scale,
)
from contrastlab.report.labels import (
    WELCH_HEADINGS,
    WELCH_NOTE,
    changes_note,
    collapse_note,
    dataset_label,
    mark_collapsed,
    mean_and_std,
    method_label,
    preset_note,
    presets_note,
    scale_name,
    welch_cells,
)
from contrastlab.report.scores import GLOBAL_AND_LOCAL, Cell, count_collapsed
from contrastlab.report.statistics import Sample, welch, with_holm
from contrastlab.report.typeset import TextTable
from contrastlab.report.writer import NothingToShow, Writer

GLOBAL = [Cell("global", steps, metric) for steps in HORIZONS for metric in ("hits1", "mrr")]


def cells_of(table: str) -> list[Cell]:
    return GLOBAL_AND_LOCAL if table == "table3" else GLOBAL


def write_table(output: Output, writer: Writer) -> None:
    """Writes means and standard deviations over seeds, and the per-seed scores behind them."""
    cells = cells_of(output.name)
    scores, records = ranking_scores(output, writer.source, cells), []
    for _, run in scores.groupby("row"):
        columns = (mean_and_std_columns(cell.column, cell_values(run, cell)) for cell in cells)
        records.append(summary_row(run, {k: v for pair in columns for k, v in pair.items()}))
    table = pd.DataFrame(records)
    rounded = table.round(dict.fromkeys(table.filter(regex="_(mean|std)$"), 2))
    writer.csv(scores, "_seeds")
    writer.table(rounded, _text_table(output, table, scores, cells), floats=None)


def _text_table(
    output: Output, table: pd.DataFrame, scores: pd.DataFrame, cells: list[Cell]
) -> TextTable:
    tuned, local, lines = "batch_size" in table, any(c.scope == "local" for c in cells), []
    for row, values in zip(output.rows, table.to_dict("records"), strict=True):
        line = row_labels(row, values["collapsed"])
        if tuned:
            line += [str(values["batch_size"]), f"{values['learning_rate']:g}"]
        line += [mean_and_std(values[f"{c.column}_mean"], values[f"{c.column}_std"]) for c in cells]
        lines.append(line)
    columns = [("", name) for name in ROW_HEADINGS + ["Batch", "Rate"] * tuned]
    columns += [cell.heading(with_scope=local) for cell in cells]
    shown = "Global (G) and local (L) Hits@1" if local else "Hits@1 and MRR"
    caption = f"{shown} in percent, ranked as in Biza et al.'s program. "
    if local:
        caption += "Global ranks among other episodes, and local among an episode's own states. "
    text = TextTable(
        columns, lines, caption + table_note(output, table["collapsed"]), text_columns=2
    )
    shown_at = dict(enumerate(cells, len(columns) - len(cells)))
    text = text.with_best_of_each_block(shown_at, beaten=beaten_cells(scores, shown_at))
    return with_seeds_and_scale(text, output)


def write_welch(output: Output, writer: Writer) -> None:
    """Tests each pair of methods in each cell. A table's tests are one family for Holm."""
    tables = writer.read_tables(output)
    tests = pd.DataFrame([test for name in tables for test in _tests(name, tables[name])])
    if tests.empty:
        raise NothingToShow(
            "no table has two methods to compare: add to methods, or to table3.methods"
        )
    tests = with_holm(tests, ["table"])
    writer.table(tests, _welch_text_table(tests))


def _tests(table: str, scores: pd.DataFrame) -> Iterator[dict[str, object]]:
    for _, block in scores.groupby(["dataset", "slots"], sort=False):
        runs = [run for _, run in block.groupby("run", sort=False)]
        # The later row is a, so that a sampler's gain over the baseline above it is positive.
        for (run_b, run_a), cell in product(combinations(runs, 2), cells_of(table)):
            if not _are_comparable(both := pd.concat([run_a.head(1), run_b.head(1)])):
                continue
            a, b = (Sample.of(cell_values(run, cell).tolist()) for run in (run_a, run_b))
            collapsed = count_collapsed(run_a) + count_collapsed(run_b)
            yield {
                "table": table,
                **first_values(block, ["dataset", "slots"]),
                **cell._asdict(),
                "model_a": run_a["model"].iloc[0],
                "model_b": run_b["model"].iloc[0],
                "mean_a": a.mean,
                "mean_b": b.mean,
                "seeds_a": a.size,
                "seeds_b": b.size,
                **welch(a, b, collapsed)._asdict(),
                "collapsed": collapsed,
                **first_values(both, ["preset", "changes"]),
                "scale": "paper" if set(both["scale"]) == {"paper"} else "other",
            }


def _are_comparable(runs: pd.DataFrame) -> bool:
    """A record's table can join rows of different scales and warm-ups."""
    origin = [] if set(runs["scale"]) == {"paper"} else ["preset", "changes"]
    return bool((runs.filter([*origin, "warmup_policy"]).nunique() <= 1).all())


def _welch_text_table(tests: pd.DataFrame) -> TextTable:
    """Returns only global 10-step Hits@1, which the claims are about, so that it fits a page."""
    steps = max(HORIZONS)
    lines, scales = [], []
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
