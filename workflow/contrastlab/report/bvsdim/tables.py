"""Tables 1 to 4 of Mengistu et al.: a row per game, category or variable, a column per method."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from contrastlab.collapse import COLLAPSED_FROM
from contrastlab.config.methods import REFERENCE
from contrastlab.report.bvsdim import words
from contrastlab.report.bvsdim.per_seed import at_level
from contrastlab.report.statistics import Sample, outcome, tally
from contrastlab.report.typeset import TextTable
from contrastlab.report.words import collapse, marked, spread
from contrastlab.settings.bvsdim.jobs import DEFAULT_SKIP, OutputJob


class Layout(NamedTuple):
    level: str
    metric: str
    shown: str


BY_GAME = Layout("game", "f1", "Probe F1, averaged within and then over categories")
TABLES = {
    "table1": BY_GAME,
    "table2": BY_GAME,
    "table3": Layout("category", "f1", "Probe F1, averaged over the games that have a category"),
    "table4": Layout("variable", "accuracy", "Probe accuracy on the variables of Boxing"),
}


class Column(NamedTuple):
    frame_skip: int
    method: str

    @property
    def key(self) -> str:
        return self.method if self.frame_skip == DEFAULT_SKIP else f"frameskip_{self.method}"


def columns(job: OutputJob) -> list[Column]:
    return list(dict.fromkeys(Column(entry.frame_skip, entry.method) for entry in job.entries))


def summarise(job: OutputJob, per_seed: pd.DataFrame) -> pd.DataFrame:
    """Means and sample standard deviations over seeds. One seed leaves the deviation empty."""
    level, metric, _ = TABLES[job.name]
    scores = at_level(per_seed, level)
    names = list(scores["name"].unique())
    if level == "category":
        names.sort(key=list(words.CATEGORIES).index)
    rows = {name: scores[scores["name"] == name] for name in names}
    if level == "game":
        rows[_mean_label(job)] = scores

    records = []
    for name, part in rows.items():
        record: dict[str, Any] = {level: name}
        if level == "category":
            record["games"] = part["game"].nunique()
        for column in columns(job):
            record |= dict(_cell(part, column, metric, name in names, versus=level == "game"))
        flagged = part[part["tied"] >= COLLAPSED_FROM][list(Column._fields)].drop_duplicates()
        record["collapsed"] = " ".join(Column(*pair).key for pair in flagged.to_numpy())
        records.append(record)
    table = pd.DataFrame(records, columns=list(records[-1]))  # the last row has every column
    return table.assign(seeds=len(job.seeds), preset=job.preset, changes="; ".join(job.changes))


def display(job: OutputJob, table: pd.DataFrame) -> TextTable:
    """The table in the paper's words, with a caption that says how it was made."""
    level, _, shown = TABLES[job.name]
    grouped, lines = job.name == "table1", []
    for row in table.to_dict("records"):
        cells = [
            marked(
                spread(row[f"{key}_mean"], row[f"{key}_std"], 2), key in row["collapsed"].split()
            )
            for key in (column.key for column in columns(job))
        ]
        games = [str(row["games"])] if level == "category" else []
        lines.append([_label(level, row[level]), *games, *cells])
    caption = [f"{shown}, on test frames; {words.over_seeds(job.seeds)}."]

    records = [table.iloc[-1].get(f"{column.key}_versus", "") for column in columns(job)]
    if any(records):
        lines.append(["Wins/ties/losses", *records])
        caption.append(
            f"The last row counts games against {words.method(REFERENCE)}; "
            "rounded scores within 0.01 tie."
        )
    if grouped:
        skips = dict.fromkeys(column.frame_skip for column in columns(job))
        held = " and ".join(f"{skip} frames in {words.skip(skip)}" for skip in skips)
        caption.append(f"An action is held for {held}.")
    if level == "category":
        caption.append(f"From {_games(job, DEFAULT_SKIP)}.")

    headings = [("", level.title()), *[("", "Games")] * (level == "category")]
    for column in columns(job):
        headings.append((words.skip(column.frame_skip) * grouped, words.method(column.method)))
    caption.append(words.origin(job) + collapse(table["collapsed"]))
    return TextTable(headings, lines, " ".join(caption), text_columns=1)


def _cell(
    part: pd.DataFrame, column: Column, metric: str, single: bool, versus: bool
) -> Iterator[tuple[str, Any]]:
    """From the scores of one row, which may span games: each seed's are averaged first."""
    part = part[part["frame_skip"] == column.frame_skip]
    own, reference = (part[part["method"] == method] for method in (column.method, REFERENCE))
    if own.empty:
        return
    sample = Sample.of(own.groupby("seed")[metric].mean().tolist())
    yield f"{column.key}_mean", sample.mean
    yield f"{column.key}_std", sample.std
    if versus and column.method != REFERENCE and not reference.empty:
        ours, theirs = (rows.groupby("game")[metric].mean().tolist() for rows in (own, reference))
        record = outcome(*ours, *theirs) if single else "/".join(map(str, tally(ours, theirs)))
        yield f"{column.key}_versus", record


def _mean_label(job: OutputJob) -> str:
    """Says so if the games are not the paper's."""
    skips = dict.fromkeys(entry.frame_skip for entry in job.entries)
    if all(played(job, skip) == set(job.papers_games[skip]) for skip in skips):
        return "mean"
    where = {skip: "" if skip == DEFAULT_SKIP else "Frameskip: " for skip in skips}
    return f"mean ({'; '.join(where[skip] + _games(job, skip) for skip in skips)})"


def played(job: OutputJob, skip: int) -> set[str]:
    return {entry.game for entry in job.entries if entry.frame_skip == skip}


def _games(job: OutputJob, skip: int) -> str:
    ours, papers = played(job, skip), set(job.papers_games[skip])
    others = f" and {len(ours - papers)} more" if ours - papers else ""
    return f"{len(ours & papers)} of the {len(papers)} games{others}"


def _label(level: str, name: str) -> str:
    if level == "game":
        return f"M{name[1:]}" if name.startswith("mean") else words.game(name)
    return words.CATEGORIES[name] if level == "category" else name
