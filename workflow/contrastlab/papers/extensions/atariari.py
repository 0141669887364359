"""The baselines of Anand et al. (2019), beside the scores that they published (atariari.csv)."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from contrastlab.jobs.outputs import Output
from contrastlab.papers.bvsdim.scores import probe_scores
from contrastlab.papers.bvsdim.tables import INTERVAL, columns, summarise, text_table
from contrastlab.report.labels import dataset_label
from contrastlab.report.typeset import Line, Mean
from contrastlab.report.writer import Writer


def write_baselines(output: Output, writer: Writer) -> None:
    """Writes a row of ours for each game and for their mean, each with the published row below."""
    scores, methods = probe_scores(output, writer.source), [one.method for one in columns(output)]
    table = summarise(output, scores)
    by_game = pd.read_csv(Path(__file__).with_suffix(".csv"), index_col="game")[methods]
    published = by_game.loc[table["game"][:-1]]
    published.loc["mean"] = published.mean()

    text = text_table(output, table)
    labels = [*map(dataset_label, table["game"][:-1]), "Mean"]
    below: list[Line] = [
        [f"{label}, published", *(Mean(f1, decimals=2, contest=label) for f1 in theirs)]
        for label, theirs in zip(labels, published.to_numpy(), strict=True)
    ]
    games = len(below) - 1
    lines = [line for pair in zip(text.rows[:games], below, strict=False) for line in pair]
    end = games + 1 + sum(line[0] == INTERVAL for line in text.rows)
    lines += [*text.rows[games:end], below[-1], *text.rows[end:]]
    caption = f"{text.caption} Published scores are those of Anand et al. (2019)."
    for method in methods:
        place = list(table).index(f"{method}_std") + 1
        table.insert(place, f"{method}_published", published[method].to_numpy())
    writer.csv(scores, "_seeds")
    writer.table(
        table.round(4),
        replace(text, rows=lines, caption=caption, summary_row=2 * games),
        floats=None,
    )
