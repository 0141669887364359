"""An experiment's table, and Welch's test of each row against its baseline."""

from math import nan

import pandas as pd

from contrastlab.jobs.outputs import Output
from contrastlab.papers.experiments.plot import draw_experiment
from contrastlab.papers.experiments.scores import (
    ACCURACY,
    FLOORS,
    LOSS,
    MEASURE_HEADINGS,
    experiment_scores,
    measure_names,
    measures_note,
    origin_columns,
    row_columns,
    series_label,
    settings_note,
)
from contrastlab.report.labels import (
    PROBE_NOTES,
    WELCH_HEADINGS,
    WELCH_NOTE,
    collapse_note,
    count_of,
    dataset_label,
    mark_collapsed,
    mean_and_std,
    method_label,
    over_seeds,
    welch_cells,
)
from contrastlab.report.scores import count_collapsed
from contrastlab.report.statistics import Sample, Welch, welch, with_holm
from contrastlab.report.typeset import TextTable
from contrastlab.report.writer import Writer

MEANS = ["mean_a", "mean_b", "seeds"]


def write_experiment(output: Output, writer: Writer) -> None:
    scores, measures = experiment_scores(output, writer.source)
    table, tests = _summarise(output, measures), _compare(output, measures)
    writer.csv(scores, "/seeds")
    writer.table(table, _text_table(output, table), "/table")
    writer.table(tests, _welch_text_table(output, tests), "/welch")
    draw_experiment(output, measures, writer)


def _summarise(output: Output, measures: pd.DataFrame) -> pd.DataFrame:
    records = []
    for row, (_, seeds) in zip(output.rows, measures.groupby("row"), strict=True):
        record = row_columns(output, row)
        for name in measure_names(measures):
            record[f"{name}_mean"], record[f"{name}_std"] = seeds[name].mean(), seeds[name].std()
        record |= {"seeds": len(seeds), "collapsed": count_collapsed(seeds)}
        floors = (f"{name}_{floor}" for name in measure_names(measures) for floor in FLOORS)
        record |= origin_columns(output)
        records.append(record | {name: seeds[name].mean() for name in floors if name in seeds})
    return pd.DataFrame(records)


def _text_table(output: Output, table: pd.DataFrame) -> TextTable:
    names = [name for name in MEASURE_HEADINGS if f"{name}_mean" in table]
    decimals, lines = 1 if output.protocol else 2, list[list[str]]()
    first, floors, beaten = len(row_columns(output, output.rows[0])), [], []
    records = table.to_dict("records")
    for number, (row, values) in enumerate(zip(output.rows, records, strict=True)):
        method = mark_collapsed(method_label(row.method), values["collapsed"])
        _, _, *settings = row_columns(output, row).values()
        beaten += [
            (len(lines), column)
            for column, name in enumerate(names, first)
            if any(values[f"{name}_mean"] <= values.get(f"{name}_{one}", nan) for one in FLOORS)
        ]
        cells = [mean_and_std(values[f"{n}_mean"], values[f"{n}_std"], decimals) for n in names]
        texts = ["" if value is None else str(value) for value in settings]
        lines.append([dataset_label(row.dataset), method, *texts, *cells])
        for floor, label in FLOORS.items():
            cells, *following = (
                [mean_and_std(one.get(f"{name}_{floor}", nan), nan, decimals) for name in names]
                for one in records[number : number + 2]
                if one["dataset"] == row.dataset
            )
            # Rows that have the same chance share one line of it.
            if set(cells) != {"-"} and not (floor == "chance" and following == [cells]):
                floors.append(len(lines))
                lines.append([dataset_label(row.dataset), label, *[""] * len(texts), *cells])
    _, _, *keys = row_columns(output, output.rows[0])
    headings = ["Data set", "Method", *("Slots" if key == "slots" else key for key in keys)]
    caption = (
        f"{measures_note(output, names)} Each cell: {over_seeds(output.seeds)}. "
        f"{settings_note(output)}"
    )
    columns = [("", heading) for heading in headings] + [MEASURE_HEADINGS[name] for name in names]
    caption += collapse_note(table["collapsed"], probed=not output.protocol)
    scores = [n for n, name in enumerate(names, len(headings)) if name != LOSS]
    text = TextTable(columns, lines, caption, text_columns=2)
    return text.with_best_of_each_block(scores, floors, beaten)


def _compare(output: Output, measures: pd.DataFrame) -> pd.DataFrame:
    """Returns Welch's tests with Holm's adjustment, indexed by the two rows' numbers."""
    tested = [name for name in measure_names(measures) if name not in (ACCURACY, LOSS)]
    pairs = [(number, other) for number, row in enumerate(output.rows) for other in row.baselines]
    records = []
    for pair in pairs:
        row, baseline = (output.rows[n] for n in pair)
        seeds = [measures.loc[[n]] for n in pair]
        at = "; ".join(f"{key}={value}" for key, value in baseline.swept.items())
        labels = row_columns(output, row) | {"baseline": baseline.method, "baseline_at": at}
        collapsed = sum(map(count_collapsed, seeds))
        for name in (name for name in tested if seeds[0][name].notna().all()):
            a, b = (Sample.of(part[name].tolist()) for part in seeds)
            records.append(
                {"pair": pair, **labels, "score": name}
                | dict(zip(MEANS, (a.mean, b.mean, a.size), strict=True))
                | welch(a, b, output.protocol and collapsed)._asdict()
                | {"collapsed": collapsed, **origin_columns(output)}
            )
    columns = [
        "pair",
        *row_columns(output, output.rows[0]),
        "baseline",
        "baseline_at",
        "score",
        *MEANS,
    ]
    tests = pd.DataFrame(
        records, columns=[*columns, *Welch._fields, "collapsed", *origin_columns(output)]
    )
    return with_holm(tests, []).set_index("pair")


def _welch_text_table(output: Output, tests: pd.DataFrame) -> TextTable:
    decimals, lines = 1 if output.protocol else 3, []
    for pair, test in zip(tests.index, tests.to_dict("records"), strict=True):
        methods = " vs ".join(series_label(output.rows[n]) for n in pair)
        score = ", ".join(filter(None, MEASURE_HEADINGS[test["score"]]))
        text = [dataset_label(test["dataset"]), mark_collapsed(methods, test["collapsed"]), score]
        lines.append(text + welch_cells(test, decimals))
    caption = (
        f"Two-sided Welch's t-tests over {count_of(len(output.seeds), 'seed')}. {WELCH_NOTE} "
        f"Holm p is p corrected for the {len(lines)} tests in this table."
    )
    if not lines:
        caption = "There is nothing to compare yet: that needs two methods with scores."
    columns = [("", heading) for heading in ["Data set", "Methods", "Score", *WELCH_HEADINGS]]
    caption += "" if output.protocol else f" {PROBE_NOTES[output.probe]}"
    caption += f" {settings_note(output)}{collapse_note(tests['collapsed'], not output.protocol)}"
    return TextTable(columns, lines, caption, text_columns=3)
