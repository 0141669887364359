"""Tables 1 to 4: a row per game, category or variable, and a column per method."""

from collections.abc import Iterator, Mapping
from math import isnan, nan
from typing import Any, NamedTuple

import pandas as pd

from contrastlab.config.methods import REFERENCE_METHOD
from contrastlab.jobs.outputs import Output
from contrastlab.jobs.specs import DEFAULT_FRAME_SKIP
from contrastlab.papers.bvsdim.scores import (
    CATEGORIES,
    at_level,
    games_run,
    how_made,
    interval_over_games,
    probe_scores,
    provenance_columns,
    published_games,
    skip_label,
)
from contrastlab.report.labels import (
    collapse_note,
    dataset_label,
    method_label,
    over_seeds,
)
from contrastlab.report.statistics import Sample, outcome, tally
from contrastlab.report.typeset import Line, Mean, TextTable
from contrastlab.report.writer import Writer


class Layout(NamedTuple):
    level: str
    metric: str
    shown: str


BY_GAME = Layout("game", "f1", "Probe F1, averaged within and then over categories")

INTERVAL = "95% interval"
TABLES = {
    "table1": BY_GAME,
    "table2": BY_GAME,
    "table3": Layout("category", "f1", "Probe F1, averaged over the games that have a category"),
    "table4": Layout("variable", "accuracy", "Probe accuracy on the variables of Boxing"),
}


class Column(NamedTuple):
    frame_skip: int | None
    method: str

    @property
    def key(self) -> str:
        return self.method if self.frame_skip == DEFAULT_FRAME_SKIP else f"frameskip_{self.method}"


def columns(output: Output) -> list[Column]:
    return list(dict.fromkeys(Column(row.frame_skip, row.method) for row in output.rows))


def write_table(output: Output, writer: Writer) -> None:
    scores = probe_scores(output, writer.source)
    table = summarise(output, scores)
    writer.csv(scores, "_seeds")
    writer.table(table.round(4), text_table(output, table), floats=None)


def summarise(output: Output, per_seed: pd.DataFrame) -> pd.DataFrame:
    """Means and sample standard deviations over seeds. One seed leaves the deviation empty."""
    level, metric, _ = TABLES.get(output.short_name, BY_GAME)
    scores = at_level(per_seed, level)
    names = list(scores["name"].unique())
    if level == "category":
        names.sort(key=list(CATEGORIES).index)
    rows = {name: scores[scores["name"] == name] for name in names}
    if level == "game":
        rows[_mean_label(output)] = scores

    records = []
    for name, part in rows.items():
        record: dict[str, Any] = {level: name}
        if level == "category":
            record["games"] = part["game"].nunique()
        for column in columns(output):
            record |= dict(_cell(part, column, metric, name in names, versus=level == "game"))
        flagged = part[part["collapsed"] > 0][list(Column._fields)].drop_duplicates()
        record["collapsed"] = " ".join(Column(*pair).key for pair in flagged.to_numpy())
        records.append(record)
    table = pd.DataFrame(records, columns=list(records[-1]))  # the last row has every column
    table = table.assign(seeds=len(output.seeds), **provenance_columns(output))
    for column in columns(output) if level != "variable" else ():
        chosen = (scores["frame_skip"] == column.frame_skip) & (scores["method"] == column.method)
        parts = (part[chosen[part.index]] for part in rows.values())
        ends = [interval_over_games(part, metric) for part in parts]
        table[[f"{column.key}_ci_low", f"{column.key}_ci_high"]] = ends
    return table.assign(probe=output.probe)


def text_table(output: Output, table: pd.DataFrame) -> TextTable:
    """Returns the table with the paper's labels, and a caption that says how it was made."""
    level, _, shown = TABLES.get(output.short_name, BY_GAME)
    grouped, lines, summary_row = output.short_name == "table1", list[Line](), None
    for row in table.to_dict("records"):
        cells = []
        for column in columns(output):
            mean, std = row[f"{column.key}_mean"], row[f"{column.key}_std"]
            contest = None if column.method == "supervised" else (row[level], column.frame_skip)
            cells.append(
                Mean(mean, std, 2, contest, collapsed=column.key in row["collapsed"].split())
            )
        games = [str(row["games"])] if level == "category" else []
        summary_row = len(lines) if level == "game" else None
        lines.append([_label(level, row[level]), *games, *cells])
        if any(intervals := [_interval(row, column.key) for column in columns(output)]):
            lines.append([INTERVAL, *[""] * len(games), *intervals])
    caption = [f"{shown}, on test frames; {over_seeds(output.seeds)}."]
    if any(line[0] == INTERVAL for line in lines):
        caption.append("Intervals are from a bootstrap over games, and over seeds within them.")

    records = [table.iloc[-1].get(f"{column.key}_versus", "") for column in columns(output)]
    if any(records):
        lines.append(["Wins/ties/losses", *records])
        caption.append(
            f"The last row counts games against {method_label(REFERENCE_METHOD)}; "
            "rounded scores within 0.01 tie."
        )
    if grouped:
        skips = dict.fromkeys(column.frame_skip for column in columns(output))
        held = " and ".join(f"{skip} frames in {skip_label(skip)}" for skip in skips)
        caption.append(f"An action is held for {held}.")
    if level == "category":
        caption.append(f"From {_games(output, DEFAULT_FRAME_SKIP)}.")

    headings = [("", level.title()), *[("", "Games")] * (level == "category")]
    for column in columns(output):
        headings.append((skip_label(column.frame_skip) * grouped, method_label(column.method)))
    caption.append(how_made(output) + collapse_note(table["collapsed"], probed=True))
    has_labels = any(column.method == "supervised" for column in columns(output))
    bold = f"Bold marks a row's best mean{' among the unsupervised methods' * has_labels}."
    return TextTable(headings, lines, " ".join(caption), 1, bold, summary_row)


def _interval(row: Mapping[Any, Any], key: str) -> str:
    low, high = (row.get(f"{key}_ci_{end}", nan) for end in ("low", "high"))
    return "" if isnan(low) else f"{low:.2f}\u2013{high:.2f}"


def _cell(
    part: pd.DataFrame, column: Column, metric: str, single: bool, versus: bool
) -> Iterator[tuple[str, Any]]:
    """Yields a cell's columns. If its row spans games, each seed is averaged over them first."""
    part = part[part["frame_skip"] == column.frame_skip]
    of_method, reference = (
        part[part["method"] == method] for method in (column.method, REFERENCE_METHOD)
    )
    if of_method.empty:
        return
    sample = Sample.of(of_method.groupby("seed")[metric].mean().tolist())
    yield f"{column.key}_mean", sample.mean
    yield f"{column.key}_std", sample.std
    if versus and column.method != REFERENCE_METHOD and not reference.empty:
        ours, theirs = (
            rows.groupby("game")[metric].mean().tolist() for rows in (of_method, reference)
        )
        record = outcome(*ours, *theirs) if single else "/".join(map(str, tally(ours, theirs)))
        yield f"{column.key}_versus", record


def _mean_label(output: Output) -> str:
    """Says so if the games are not the paper's."""
    skips = dict.fromkeys(row.frame_skip for row in output.rows)
    if all(games_run(output, skip) == published_games(skip) for skip in skips):
        return "mean"
    where = {skip: "" if skip == DEFAULT_FRAME_SKIP else "Frameskip: " for skip in skips}
    return f"mean ({'; '.join(where[skip] + _games(output, skip) for skip in skips)})"


def _games(output: Output, skip: int | None) -> str:
    ours, papers = games_run(output, skip), published_games(skip)
    others = f" and {len(ours - papers)} more" if ours - papers else ""
    return f"{len(ours & papers)} of the {len(papers)} games{others}"


def _label(level: str, name: str) -> str:
    if level == "game":
        return f"M{name[1:]}" if name.startswith("mean") else dataset_label(name)
    return CATEGORIES[name] if level == "category" else name
