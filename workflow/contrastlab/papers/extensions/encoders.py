"""The leaderboard of encoders: a line for each method and probe, over the games that it ran on."""

from pathlib import Path

import pandas as pd
from scipy.stats import trim_mean

from contrastlab.jobs.outputs import Output
from contrastlab.papers import bvsdim
from contrastlab.papers.bvsdim.scores import provenance_columns
from contrastlab.report.labels import (
    changes_note,
    collapse_note,
    dataset_label,
    mark_collapsed,
    method_label,
    scale_note,
)
from contrastlab.report.scores import Record, read_long_table, training_minutes
from contrastlab.report.typeset import Line, Mean, TextTable
from contrastlab.report.writer import Writer

TUNING_GAMES = ["boxing", "pong", "tennis", "space_invaders", "demon_attack", "ms_pacman"]
RIVAL = "bvsdim_gl_ll_0.80"
HEADINGS = {
    "f1_mean": ("F1", "Mean"),
    "f1_iqm": ("F1", "IQM"),
    "f1_untouched": ("F1", "Untouched"),
    "f1_published": ("Published BVS-DIM", "F1"),
    "improvement": ("Published BVS-DIM", "P(higher)"),
}
CAPTION = (
    "Probe F1 on test frames. IQM is the mean of the middle half of the games. Untouched is the "
    "mean without the six games that were set aside for choosing centre prediction's settings. The "
    "published mean is of GL-LL-0.80 in Mengistu et al.'s Table 2, over the same games, and "
    "P(higher) the probability that a run on one of them beats its published score. The "
    "benchmark's probe reads the features as they are, and the others standardise or whiten them "
    "first. Minutes are wall-clock time of training, per game and seed."
)


def write_leaderboard(output: Output, writer: Writer) -> None:
    runs = _runs(output, writer.source, "f1")
    groups = runs.groupby(["method", "probe"], sort=False)
    records: list[Record] = [
        {"method": key[0], "probe": key[1]} | _summary(part) for key, part in groups
    ]
    lines: list[Line] = [
        [
            mark_collapsed(method_label(record["method"]), record["collapsed"]),
            *(str(record[key]) for key in ("probe", "games", "runs")),
            *(Mean(record[key], decimals=2) for key in HEADINGS),
            Mean(record["training_minutes"]),
        ]
        for record in records
    ]
    labels = [("", heading) for heading in ("Method", "Probe", "Games", "Runs")]
    caption = f"{CAPTION} {scale_note(output)}{changes_note(output.changes)}"
    caption += collapse_note(runs["collapsed"], probed=True)
    text = TextTable([*labels, *HEADINGS.values(), ("", "Minutes")], lines, caption, 2)
    writer.csv(runs.assign(**provenance_columns(output)), "_seeds")
    writer.table(pd.DataFrame(records).assign(**provenance_columns(output)), text)


def write_ablation(output: Output, writer: Writer) -> None:
    runs = _runs(output, writer.source, "validation/dataset/all")
    table = runs.groupby(["game", "without", "updates"], sort=False, as_index=False).agg(
        f1_mean=("f1", "mean"),
        f1_published=("f1_published", "mean"),
        training_minutes=("training_minutes", "mean"),
        seeds=("f1", "size"),
    )
    lines: list[Line] = [
        [dataset_label(game), part, n, *(Mean(x, decimals=2) for x in f1), Mean(time), str(seeds)]
        for game, part, n, *f1, time, seeds in table.itertuples(index=False)
    ]
    headings = ("Game", "Without", "Updates", "F1", "Published BVS-DIM", "Minutes", "Seeds")
    caption = (
        "Centre prediction's F1 by the benchmark's probe, on validation frames. These include "
        "repeats of training frames, so it is above a test score, such as the published one. "
        f"{scale_note(output)}{changes_note(output.changes)}"
    )
    writer.csv(runs.assign(**provenance_columns(output)), "_seeds")
    text = TextTable([("", heading) for heading in headings], lines, caption, 2)
    writer.table(table.assign(**provenance_columns(output)), text)


def _runs(output: Output, source: Path, score: str) -> pd.DataFrame:
    """Returns a line for each row and seed, with this score as `f1`."""
    published = pd.read_csv(Path(bvsdim.__file__).with_name("published.csv"))
    rival = published[(published["table"] == "table2") & (published["model"] == RIVAL)]
    rows = pd.DataFrame({"game": r.dataset, "method": r.method, **r.swept} for r in output.rows)
    rows["training_minutes"] = [training_minutes(source, row) for row in output.rows]
    rows["f1_published"] = rows["game"].map(rival.set_index("row")["mean"])
    scores = read_long_table(output, source).set_index("row")
    scores = scores[scores["score"] == score]
    return rows.join(scores[["seed", "value", "run", "collapsed"]]).rename(columns={"value": "f1"})


def _summary(runs: pd.DataFrame) -> Record:
    """Each game counts the same, however many seeds it has."""
    lead = runs["f1"] - runs["f1_published"]
    wins = (lead.gt(0) + lead.eq(0) / 2).where(lead.notna())
    figures = ["f1", "f1_published", "improvement", "training_minutes"]
    by_game = runs.assign(improvement=wins).groupby("game")[figures].mean()
    return {
        "games": len(by_game),
        "runs": len(runs),
        "f1_mean": by_game["f1"].mean(),
        "f1_iqm": trim_mean(by_game["f1"], 0.25),
        "f1_untouched": by_game["f1"].drop(TUNING_GAMES, errors="ignore").mean(),
        **{name: by_game[name].mean() for name in figures[1:]},
        "collapsed": runs["collapsed"].sum(),
    }
