"""The per-seed scores behind this paper's outputs, and the captions that say how they were made."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from contrastlab.config.methods import WORLD_MODEL_METHODS
from contrastlab.config.sections import HORIZONS
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output, Row
from contrastlab.report.labels import (
    changes_note,
    collapse_note,
    count_of,
    dataset_label,
    mark_collapsed,
    method_label,
    scale_label,
    scale_note,
)
from contrastlab.report.scores import Cell, count_collapsed, read_ranking
from contrastlab.report.typeset import Place, TextTable
from contrastlab.storage.scores import Score

TUNING_COLUMNS = ["batch_size", "learning_rate", "settings"]
ROW_COLUMNS = ["dataset", "model", "slots", "beta", "negatives", *TUNING_COLUMNS]
ORIGIN_COLUMNS = ["preset", "warmup_policy", "changes"]
ROW_HEADINGS = ["Data set", "Model", "Slots"]
ALL_CELLS = [Cell(*key) for key in product(("global", "local"), HORIZONS, ("hits1", "mrr"))]
POLICY_LABELS = {
    "a3c": "an A3C agent trained by the workflow",
    "checkpoint": "a given baby-a3c checkpoint",
    "random": "uniform random actions",
}


def ranking_scores(output: Output, source: Path, needed: Sequence[Cell]) -> pd.DataFrame:
    """Returns a row for every score of every seed. The index is the number of the output's row."""
    if any(row.run is None for row in output.rows):
        raise ContrastlabError(f"a tuning of {output.name} has not chosen yet: run the build again")
    records = []
    for number, row in enumerate(output.rows):
        tuned = [
            row.batch_size,
            row.learning_rate,
            "ours, tuned on validation" if row.tuning else None,
        ]
        labels = [number, row.dataset, row.method, row.slots, row.beta, row.negatives, *tuned]
        preset, changes = output.origin_of(row)
        origin = [preset, row.policy, "; ".join(changes), row.run]
        origin.append("paper" if row.at_scale else "other")
        for seed in row.seeds:
            found = read_ranking(source / row.path(seed), "authors", needed)
            records += [[*labels, seed, *score, *origin] for score in found]
    columns = ["row", *ROW_COLUMNS, "seed", *Score._fields, *ORIGIN_COLUMNS, "run", "scale"]
    table = pd.DataFrame(records, columns=columns).set_index("row")
    table = table.astype({"batch_size": "Int64", "chance": float})
    optional = ["negatives", *TUNING_COLUMNS, "warmup_policy"]
    return table.drop(columns=[name for name in optional if table[name].isna().all()])


def cell_values(
    run: pd.DataFrame, cell: Cell, protocol: str = "authors", column: str = "value"
) -> "pd.Series[float]":
    """Returns one value per seed, from the scores of one run."""
    wanted = {"protocol": protocol, **cell._asdict()}
    matches = np.all([run[name].to_numpy() == value for name, value in wanted.items()], axis=0)
    return run[column].iloc[np.flatnonzero(matches)]


def beaten_cells(
    scores: pd.DataFrame, columns: Mapping[int, Cell], protocol: str = "authors"
) -> Iterator[Place]:
    """Yields each (row of the output, column) whose mean does not beat no change and chance."""
    for (number, (_, run)), column in product(enumerate(scores.groupby("row")), columns):
        names = ("value", "no_change", "chance")
        value, *floors = (cell_values(run, columns[column], protocol, n).mean() for n in names)
        if any(value <= floor for floor in floors):
            yield number, column


def first_values(run: pd.DataFrame, columns: list[str]) -> dict[str, object]:
    """Returns the first value of each of these columns that `run` has."""
    return {name: run[name].iloc[0] for name in columns if name in run}


def summary_row(run: pd.DataFrame, figures: Mapping[str, object]) -> dict[str, object]:
    """Returns `figures` between the columns that say which run they are of, and how it was made."""
    counts = {"seeds": run["seed"].nunique(), "collapsed": count_collapsed(run)}
    return {
        **first_values(run, ROW_COLUMNS),
        **figures,
        **counts,
        **first_values(run, [*ORIGIN_COLUMNS, "scale"]),
    }


def mean_and_std_columns(name: str, values: "pd.Series[float]") -> dict[str, float]:
    """One seed leaves the standard deviation empty."""
    return {f"{name}_mean": values.mean(), f"{name}_std": values.std(ddof=1)}


def row_labels(row: Row, collapsed: object) -> list[str]:
    """Returns the cells under ROW_HEADINGS."""
    method = mark_collapsed(method_label(row.method, row.beta), collapsed)
    return [dataset_label(row.dataset), method, str(row.slots)]


def with_seeds_and_scale(
    table: TextTable, output: Output, others: Collection[int] = ()
) -> TextTable:
    """Adds those two columns. `others` are the table's rows that are not among the output's."""
    rows = iter(output.rows)
    lines = []
    for number, line in enumerate(table.rows):
        row = None if number in others else next(rows)
        lines.append(
            [*line, *([str(len(row.seeds)), scale_label(output, row)] if row else ["", ""])]
        )
    return replace(table, columns=[*table.columns, ("", "Seeds"), ("", "Scale")], rows=lines)


def table_note(output: Output, collapsed: Iterable[object], split: str = "test") -> str:
    """Returns the end of a table's caption."""
    several = any(len(row.seeds) > 1 for row in output.rows)
    over = (
        f"On the {split} split; {'mean ± standard deviation over ' * several}{seed_counts(output)}."
    )
    return f"{over} {origin_note(output)}{collapse_note(collapsed)}"


def seed_counts(output: Output) -> str:
    """Returns, for example, "20 seeds (SRN: 5)"."""
    rows, most = output.rows, max(len(row.seeds) for row in output.rows)
    counts = {m: {len(row.seeds) for row in rows if row.method == m} for m in WORLD_MODEL_METHODS}
    if any(len(found) > 1 for found in counts.values()):  # in a build that is under way
        return f"{min(len(row.seeds) for row in rows)} to {most} seeds"
    fewer = "".join(f" ({method_label(m)}: {n})" for m in counts for n in counts[m] if n < most)
    return count_of(most, "seed") + fewer


def _warm_up_note(output: Output) -> str:
    """Says which rows have each warm-up, in the first of three ways that tells them apart."""
    rows = [row for row in output.rows if row.policy]
    ways: list[Callable[[Row], str]] = [
        lambda row: dataset_label(row.dataset),
        lambda row: f"scale {scale_label(output, row)}",
        lambda row: ", ".join(row_labels(row, collapsed=False)),
    ]
    for label in ways:
        named = dict.fromkeys((POLICY_LABELS[str(row.policy)], label(row)) for row in rows)
        if len(named) == len(set(map(label, rows))):
            break
    distinct = {policy for policy, _ in named}
    each = "; ".join(f"{policy} ({name})" for policy, name in named)
    return f" Warm-up: {distinct.pop() if len(distinct) == 1 else each}." if rows else ""


def origin_note(output: Output) -> str:
    """Returns sentences on the preset, the warm-up, the user's changes and our choices."""
    rows, note = output.rows, scale_note(output)
    note += _warm_up_note(output)
    note += changes_note(output.changes)
    if any(row.tuning for row in rows):
        note += " Tuned settings are ours, not the authors', and were chosen on validation."
    if any(row.method == "srn" for row in rows):
        note += " SRN's summary, steps and rate are ours too."
    if any(row.method == "world_model_ae" for row in rows):
        note += " The AE's design is contrastlab's, as the authors did not release theirs."
    return note
