"""The leaderboard, its ablation, planning and three bodies: tables of ranked world models."""

from collections.abc import Iterable, Mapping, Sequence
from math import nan
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from contrastlab.config.sections import HORIZONS
from contrastlab.jobs.outputs import Output, Row
from contrastlab.papers import negative_sampling
from contrastlab.papers.negative_sampling.scores import (
    ORIGIN_COLUMNS,
    ROW_COLUMNS,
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
from contrastlab.report.labels import dataset_label, mark_collapsed, mean_and_std
from contrastlab.report.scores import GLOBAL_AND_LOCAL, Cell
from contrastlab.report.typeset import Place, TextTable
from contrastlab.report.writer import Writer
from contrastlab.storage.files import RUN, read_json
from contrastlab.storage.scores import PlanningScore, read_planning_scores

Record = Mapping[Any, Any]

HEADLINES = [Cell("global", max(HORIZONS), "hits1"), Cell("local", 1, "hits1")]
GLOBAL_HITS = [Cell("global", steps, "hits1") for steps in HORIZONS]
THREE_BODIES_PUBLISHED = {"hits1_global_1_mean": 100.0, "hits1_global_10_mean": 75.5}
"""C-SWM, as published by Kipf et al. (2020)."""
PLANNING_BASELINES = {"random": "Random actions", "true_state": "Greedy on the true state"}
NOT_RUN = ("Best published", "C-SWM, published", *PLANNING_BASELINES.values())
"""The labels of the rows that are not trained models of ours."""
HITS = "Global (G) and local (L) Hits@1 in percent, ranked as in Biza et al.'s program."


def write_leaderboard(output: Output, writer: Writer) -> None:
    scores, records, lines = ranking_scores(output, writer.source, GLOBAL_AND_LOCAL), [], []
    for number, row in enumerate(output.rows):
        record = _summary(scores.loc[[number]], GLOBAL_AND_LOCAL)
        record["training_minutes"] = _training_minutes(writer.source, row)
        beside = [f"{record[f'{cell.column}_no_change']:.1f}" for cell in HEADLINES]
        beside.append(mean_and_std(record["training_minutes"], nan))
        records.append(record)
        lines.append(
            [*row_labels(row, record["collapsed"]), *_cells(record, GLOBAL_AND_LOCAL), *beside]
        )
        later = {other.dataset for other in output.rows[number + 1 :]}
        if row.dataset not in later and (best := _best_published(row.dataset)):
            records.append({"dataset": row.dataset, "model": "best_published", **best})
            labels = [dataset_label(row.dataset), "Best published", ""]
            lines.append([*labels, *_cells(best, GLOBAL_AND_LOCAL), *[""] * len(beside)])
    columns = _headings(ROW_HEADINGS, GLOBAL_AND_LOCAL)
    columns += [("No change", f"{cell.steps} ({cell.scope[0].upper()})") for cell in HEADLINES]
    caption = (
        f"{HITS} No change is the score of the same encoder when it predicts that nothing changes, "
        "at 10 steps (G) and 1 step (L). "
        "Best published is each column's highest mean in Biza et al.'s Tables 1 to 3, over all "
        "models and slots. C-SWM-NCE is our own recipe. Minutes are wall-clock time per seed."
    )
    _write(
        output, writer, scores, records, [*columns, ("", "Minutes")], lines, caption, range(3, 9)
    )


def write_ablation(output: Output, writer: Writer) -> None:
    scores, records, lines = ranking_scores(output, writer.source, GLOBAL_AND_LOCAL), [], []
    scores.insert(2, "without", [output.rows[n].swept["without"] for n in scores.index])
    for number, row in enumerate(output.rows):
        record = _summary(scores.loc[[number]], GLOBAL_AND_LOCAL)
        records.append({"dataset": row.dataset, **row.swept, **record})
        without = mark_collapsed(row.swept["without"], record["collapsed"])
        lines.append([dataset_label(row.dataset), without, *_cells(record, GLOBAL_AND_LOCAL)])
    columns = _headings(["Data set", "C-SWM-NCE without"], GLOBAL_AND_LOCAL)
    _write(output, writer, scores, records, columns, lines, HITS, range(2, 8), split="validation")


def write_three_bodies(output: Output, writer: Writer) -> None:
    scores = ranking_scores(output, writer.source, GLOBAL_HITS)
    records = [_summary(run, GLOBAL_HITS) for _, run in scores.groupby("row")]
    lines = [
        [*row_labels(row, record["collapsed"]), *_cells(record, GLOBAL_HITS)]
        for row, record in zip(output.rows, records, strict=True)
    ]
    published = {"dataset": output.rows[0].dataset, "model": "cswm_published", "slots": 3}
    records.append(published | THREE_BODIES_PUBLISHED)
    lines.append([lines[0][0], "C-SWM, published", "3", *_cells(records[-1], GLOBAL_HITS)])
    caption = (
        "Global Hits@1 in percent among all test episodes, ranked as in Biza et al.'s program. The "
        "published row is from Kipf et al. (2020), whose data is not exactly the same as ours."
    )
    _write(
        output,
        writer,
        scores,
        records,
        _headings(ROW_HEADINGS, GLOBAL_HITS),
        lines,
        caption,
        range(3, 6),
    )


def write_planning(output: Output, writer: Writer) -> None:
    ranked = ranking_scores(output, writer.source, GLOBAL_HITS)
    records, lines, of_seeds, beaten = [], list[list[str]](), [], []
    for number, row in enumerate(output.rows):
        run, planned = ranked.loc[[number]], _planning_scores(writer.source, row)
        figures = _figures(run, GLOBAL_HITS[-1:])
        for steps, part in planned.groupby("steps"):
            figures |= mean_and_std_columns(f"success_{steps}", part["success"])
            figures |= {f"{name}_{steps}": part[name].mean() for name in ("random", "true_state")}
        records.append(record := summary_row(run, figures))
        before, after = (first_values(run, n) for n in (ROW_COLUMNS, [*ORIGIN_COLUMNS, "run"]))
        of_seeds += [{**before, **one, **after} for one in planned.to_dict("records")]
        success = [
            mean_and_std(figures[f"success_{k}_mean"], figures[f"success_{k}_std"])
            for k in HORIZONS
        ]
        beaten += [
            (len(lines), column)
            for column, k in enumerate(HORIZONS, 3)
            if figures[f"success_{k}_mean"] <= figures[f"random_{k}"]
        ]
        lines.append(
            [*row_labels(row, record["collapsed"]), *success, *_cells(record, GLOBAL_HITS[-1:])]
        )
        if row.dataset not in {other.dataset for other in output.rows[number + 1 :]}:
            for name, label in PLANNING_BASELINES.items():
                shares = [f"{figures[f'{name}_{steps}']:.1f}" for steps in HORIZONS]
                lines.append([dataset_label(row.dataset), label, "", *shares, ""])
    columns = [("", heading) for heading in ROW_HEADINGS]
    columns += [("Success", cell.heading(with_scope=False)[0]) for cell in GLOBAL_HITS]
    caption = (
        "The percentage of goals, each some random actions away, that greedy planning reaches in "
        "as many steps (Ke et al., 2021), beside global Hits@1."
    )
    columns.append(GLOBAL_HITS[-1].heading(with_scope=True))
    scores = pd.DataFrame(of_seeds)
    _write(output, writer, scores, records, columns, lines, caption, range(3, 7), beaten=beaten)


def _write(
    output: Output,
    writer: Writer,
    scores: pd.DataFrame,
    records: Sequence[Record],
    columns: list[tuple[str, str]],
    lines: list[list[str]],
    caption: str,
    score_columns: range,
    split: str = "test",
    beaten: Iterable[Place] = (),
) -> None:
    table = pd.DataFrame(records).astype(dict.fromkeys(["slots", "seeds", "collapsed"], "Int64"))
    caption += f" {table_note(output, table['collapsed'].dropna(), split)}"
    writer.csv(scores, "_seeds")
    others = [number for number, line in enumerate(lines) if line[1] in NOT_RUN]
    baselines = [number for number in others if "published" not in lines[number][1]]
    ranked_at = {
        columns.index(heading): cell
        for cell in GLOBAL_AND_LOCAL
        if (heading := cell.heading(with_scope=True)) in columns
    }
    ours = [number for number in range(len(lines)) if number not in others]
    below = beaten_cells(ranking_scores(output, writer.source, []), ranked_at)
    text = TextTable(columns, lines, caption, text_columns=2).with_best_of_each_block(
        score_columns, baselines, [(ours[row], column) for row, column in below] + [*beaten]
    )
    writer.table(table, with_seeds_and_scale(text, output, others))


def _summary(run: pd.DataFrame, cells: Sequence[Cell]) -> dict[str, Any]:
    return summary_row(run, _figures(run, cells))


def _figures(run: pd.DataFrame, cells: Sequence[Cell]) -> dict[str, float]:
    figures: dict[str, float] = {}
    for cell in cells:
        figures |= mean_and_std_columns(cell.column, cell_values(run, cell))
        figures[f"{cell.column}_no_change"] = cell_values(run, cell, column="no_change").mean()
    return figures


def _cells(record: Record, cells: Sequence[Cell]) -> list[str]:
    return [
        mean_and_std(record.get(f"{cell.column}_mean", nan), record.get(f"{cell.column}_std", nan))
        for cell in cells
    ]


def _headings(labels: Sequence[str], cells: Sequence[Cell]) -> list[tuple[str, str]]:
    return [("", label) for label in labels] + [cell.heading(with_scope=True) for cell in cells]


def _planning_scores(source: Path, row: Row) -> pd.DataFrame:
    records = [
        (seed, *score)
        for seed in row.seeds
        for score in read_planning_scores(source / row.path(seed, row.planning_file), HORIZONS)
    ]
    return pd.DataFrame(records, columns=["seed", *PlanningScore._fields])


def _training_minutes(source: Path, row: Row) -> float:
    """Returns the mean over seeds, or NaN if their run.json files were deleted."""
    paths = [source / row.path(seed, "run.json") for seed in row.seeds]
    seconds = [read_json(p, RUN, lambda run: run["seconds"], "train") for p in paths if p.exists()]
    return fmean(seconds) / 60 if seconds else nan


def _best_published(dataset: str) -> dict[str, float]:
    published = pd.read_csv(Path(negative_sampling.__file__).with_name("published.csv"))
    best = (
        published[published["row"] == dataset].groupby(list(Cell._fields))["mean"].max().to_dict()
    )
    return {f"{cell.column}_mean": best[cell] for cell in GLOBAL_AND_LOCAL if cell in best}
