"""An experiment's table, and Welch's test of each row against its baseline."""

from math import isnan, nan

import pandas as pd

from contrastlab.jobs.outputs import Output
from contrastlab.papers.experiments.plot import draw_experiment
from contrastlab.papers.experiments.scores import (
    columns_of,
    score_notes,
    scores_of,
    series_label,
    settings_note,
)
from contrastlab.report.columns import BOLD_NOTE, Column, cells_of
from contrastlab.report.labels import (
    PROBE_NOTES,
    WELCH_HEADINGS,
    WELCH_NOTE,
    collapse_note,
    count_of,
    dataset_label,
    mark_collapsed,
    over_seeds,
    row_label,
    welch_cells,
)
from contrastlab.report.scores import FLOORS, VALIDATION_LOSS, Level
from contrastlab.report.statistics import Welch, with_holm
from contrastlab.report.summaries import Scores, compare
from contrastlab.report.typeset import Line, Mean, TextTable
from contrastlab.report.writer import Writer
from contrastlab.storage.scores import Score


def write_experiment(output: Output, writer: Writer) -> None:
    scores = scores_of(output, writer.source)
    columns = {column.name: column for column in columns_of(output, scores)}
    kind, own = (
        ("ranking", Score._fields) if output.protocol else ("probe", (*Level._fields, "tied"))
    )
    in_lines = {*own, *scores.long["score"][scores.long["kind"] == "ranking"]}
    writer.csv(scores.by_seed(kind, own, [n for n in columns if n not in in_lines]), "/seeds")
    table = scores.by_row([*columns])
    writer.table(table, _text_table(output, table, [*scores.labels][2:], columns), "/table")
    writer.table(*_tests(output, scores, columns), "/welch")
    draw_experiment(output, scores, writer)


def _text_table(
    output: Output, table: pd.DataFrame, keys: list[str], columns: dict[str, Column]
) -> TextTable:
    """`keys` are the settings that tell rows apart."""
    lines, records = list[Line](), table.to_dict("records")
    for number, (row, record) in enumerate(zip(output.rows, records, strict=True)):
        data, method = (
            dataset_label(row.dataset),
            mark_collapsed(row_label(row), record["collapsed"]),
        )
        settings = ["" if pd.isna(record[key]) else str(record[key]) for key in keys]
        lines.append([data, method, *settings, *cells_of(record, columns.values())])
        for floor, label in FLOORS.items():
            cells, *following = (
                [Mean(one.get(f"{n}_{floor}", nan), nan, columns[n].decimals) for n in columns]
                for one in records[number : number + 2]
                if one["dataset"] == row.dataset
            )
            # Rows that have the same chance share one line of it.
            is_shared = [[*map(str, one)] for one in following] == [[*map(str, cells)]]
            if not (all(isnan(cell.mean) for cell in cells) or (floor == "chance" and is_shared)):
                lines.append([data, label, *[""] * len(keys), *cells])
    first = ["Data set", "Method", *("Slots" if key == "slots" else key for key in keys)]
    headings = [("", heading) for heading in first] + [one[1:3] for one in columns.values()]
    notes = [*score_notes(output, columns), f"Each cell: {over_seeds(output.seeds)}."]
    caption = " ".join([*notes, settings_note(output)])
    caption += collapse_note(table["collapsed"], probed=not output.protocol)
    return TextTable(headings, lines, caption, 2, BOLD_NOTE)


def _tests(
    output: Output, scores: Scores, columns: dict[str, Column]
) -> tuple[pd.DataFrame, TextTable]:
    """Returns Welch's tests with Holm's adjustment, and their text."""
    tested = [name for name in columns if name not in ("accuracy", VALIDATION_LOSS)]
    records, is_ranked = [], bool(output.protocol)
    for number, row in enumerate(output.rows):
        for other, baseline in ((other, output.rows[other]) for other in row.baselines):
            at = "; ".join(f"{key}={value}" for key, value in baseline.swept.items())
            about = {"row": number, "baseline": baseline.method, "baseline_at": at}
            about["methods"] = f"{series_label(row)} vs {series_label(baseline)}"
            found = compare(scores.of_row(number), scores.of_row(other), tested, is_ranked)
            records += [about | test | {"seeds": test["seeds_a"]} for test in found]
    kept = ["row", "baseline", "baseline_at", "score", "mean_a", "mean_b", "seeds", *Welch._fields]
    tests = with_holm(pd.DataFrame(records, columns=[*kept, "collapsed"]), [])
    tests, lines = scores.labelled(tests.set_index("row")), []
    for record, test in zip(records, tests.to_dict("records"), strict=True):
        column = columns[test["score"]]
        methods = mark_collapsed(str(record["methods"]), test["collapsed"])
        text = [dataset_label(test["dataset"]), methods, ", ".join(filter(None, column[1:3]))]
        lines.append(text + welch_cells(test, column.decimals + (column.name == "f1")))
    caption = (
        f"Two-sided Welch's t-tests over {count_of(len(output.seeds), 'seed')}. {WELCH_NOTE} "
        f"Holm p is p corrected for the {len(lines)} tests in this table."
    )
    if not lines:
        caption = "There is nothing to compare yet: that needs two methods with scores."
    caption += f" {PROBE_NOTES[output.probe]}" * ("f1" in columns or not is_ranked)
    caption += f" {settings_note(output)}{collapse_note(tests['collapsed'], not is_ranked)}"
    headings = [("", heading) for heading in ["Data set", "Methods", "Score", *WELCH_HEADINGS]]
    return tests, TextTable(headings, lines, caption, text_columns=3)
