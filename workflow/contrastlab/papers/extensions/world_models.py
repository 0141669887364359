"""The leaderboard, its ablation, planning and three bodies: tables of ranked world models."""

from collections.abc import Sequence
from math import nan
from pathlib import Path
from statistics import fmean
from typing import cast

import pandas as pd

from contrastlab.jobs.outputs import Output, Row
from contrastlab.papers import negative_sampling
from contrastlab.papers.negative_sampling.scores import scores_of
from contrastlab.papers.negative_sampling.tables import RANKING_COLUMNS, text_table
from contrastlab.report.columns import Column, ranking_column, steps_label
from contrastlab.report.scores import Cell, Record, ranking_cells, run_facts, training_minutes
from contrastlab.report.writer import Writer
from contrastlab.storage.scores import PlanningScore

THREE_BODIES_PUBLISHED = {"hits1_global_1_mean": 100.0, "hits1_global_10_mean": 75.5}
"""C-SWM, as published by Kipf et al. (2020)."""
HITS = "Global (G) and local (L) Hits@1 in percent, ranked as in Biza et al.'s program."


def write_leaderboard(output: Output, writer: Writer) -> None:
    table, columns = _ranked(output, writer, ranking_cells(output.horizons))
    table["training_minutes"] = [training_minutes(writer.source, row) for row in output.rows]
    first, last, best = min(output.horizons), max(output.horizons), _best_published()
    score = f"hits1_global_{last}"
    # A grid world's checks rank among far fewer episodes than its published scores.
    bars = {one["dataset"]: one.get(f"{score}_mean", nan) for one in best}
    bars |= dict.fromkeys(["shapes_immovable", "cubes_immovable"], nan)
    table["minutes_to_pass"] = [
        minutes_to_pass(writer.source, row, score, bars.get(row.dataset, nan))
        for row in output.rows
    ]
    table = _with_others(table, best)
    columns += [
        Column(f"hits1_global_{last}_no_change", "No change", f"{last} (G)"),
        Column(f"hits1_local_{first}_no_change", "No change", f"{first} (L)"),
        Column("training_minutes", "", "Minutes"),
        Column("minutes_to_pass", "", "Passes at"),
    ]
    caption = (
        f"{HITS} No change is the score of the same encoder when it predicts that nothing changes, "
        f"at {steps_label(last)} (G) and {steps_label(first)} (L). "
        "Best published is each column's highest mean in Biza et al.'s Tables 1 to 3, over all "
        "models and slots. C-SWM-NCE is our own recipe. Minutes are wall-clock time per seed. "
        "Passes at is the minute of the first validation check above the best published global "
        f"score at {steps_label(last)}: on Atari at the paper's scale, if every seed gets there."
    )
    writer.table(table, text_table(output, table, columns, caption))


def write_ablation(output: Output, writer: Writer) -> None:
    table, columns = _ranked(output, writer, ranking_cells(output.horizons))
    writer.table(table, text_table(output, table, columns, HITS, split="validation"))


def write_three_bodies(output: Output, writer: Writer) -> None:
    table, columns = _ranked(output, writer, ranking_cells(output.horizons, ["global"]))
    published = {"dataset": output.rows[0].dataset, "model": "cswm_published", "slots": 3}
    table = _with_others(table, [published | THREE_BODIES_PUBLISHED])
    caption = (
        "Global Hits@1 in percent among all test episodes, ranked as in Biza et al.'s program. The "
        "published row is from Kipf et al. (2020), whose data is not exactly the same as ours."
    )
    writer.table(table, text_table(output, table, columns, caption))


def write_planning(output: Output, writer: Writer) -> None:
    scores, horizons = scores_of(output, writer.source), output.horizons
    columns = [Column(f"success_{steps}", "Success", steps_label(steps)) for steps in horizons]
    columns.append(ranking_column(Cell("global", max(horizons), "hits1")))
    policies = ("random", "true_state")
    beside = [f"{policy}_{steps}" for steps in horizons for policy in policies]
    table = scores.by_row([column.name for column in columns], beside)
    baselines = [
        {"dataset": row["dataset"], "model": policy}
        | {f"success_{steps}": row[f"{policy}_{steps}"] for steps in horizons}
        for row in table.drop_duplicates("dataset", keep="last").to_dict("records")
        for policy in policies
    ]
    shown = _with_others(table.assign(**dict.fromkeys([*baselines[0]][2:])), baselines)
    caption = (
        "The percentage of goals, each some random actions away, that greedy planning reaches in "
        "as many steps (Ke et al., 2021), beside global Hits@1."
    )
    writer.csv(scores.by_seed("planning", PlanningScore._fields), "_seeds")
    writer.table(table, text_table(output, shown, columns, caption))


def _ranked(
    output: Output, writer: Writer, cells: Sequence[Cell]
) -> tuple[pd.DataFrame, list[Column]]:
    """Writes the per-seed scores, and returns their summary and its columns."""
    scores = scores_of(output, writer.source)
    writer.csv(scores.by_seed("ranking", RANKING_COLUMNS), "_seeds")
    return scores.by_row([cell.name for cell in cells]), list(map(ranking_column, cells))


def _with_others(table: pd.DataFrame, others: Sequence[Record]) -> pd.DataFrame:
    """Adds each of these rows below our rows of its data set, if there are any."""
    rows = [
        row
        for dataset, ours in table.groupby("dataset", sort=False)
        for row in [*ours.to_dict("records"), *(one for one in others if one["dataset"] == dataset)]
    ]
    counts = dict.fromkeys(["slots", "seeds", "collapsed"], "Int64")
    return pd.DataFrame(rows, columns=table.columns).astype(counts)


def minutes_to_pass(source: Path, row: Row, score: str, bar: float) -> float:
    """Returns the mean over seeds of the minute at which validation first shows `score` > `bar`."""
    curves = [source / row.path(seed, "validation.csv") for seed in row.seeds]
    times = run_facts(source, row, "seconds")
    if not row.at_scale or len(times) < len(curves) or not all(map(Path.exists, curves)):
        return nan
    minutes = []
    for curve, seconds in zip(curves, times, strict=True):
        checks = pd.read_csv(curve)
        passed = checks["step"][(checks["term"] == score) & (checks["value"] > bar)]
        minutes.append(seconds / 60 * passed.min() / checks["step"].max())
    return fmean(minutes)


def _best_published() -> list[Record]:
    published = pd.read_csv(Path(negative_sampling.__file__).with_name("published.csv"))
    cells = published[list(Cell._fields)].itertuples(index=False)
    published["column"] = [f"{Cell(*cell).name}_mean" for cell in cells]
    best = published.pivot_table("mean", index="row", columns="column", aggfunc="max")
    return [
        {"dataset": name, "model": "best_published", **cast(Record, row)}
        for name, row in best.to_dict("index").items()
    ]
