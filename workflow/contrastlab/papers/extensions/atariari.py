"""The baselines of Anand et al. (2019), beside the scores that they published (atariari.csv)."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from contrastlab.jobs.outputs import Output
from contrastlab.papers.bvsdim.scores import probe_scores
from contrastlab.papers.bvsdim.tables import INTERVAL, columns, summarise, text_table
from contrastlab.report.writer import Writer


def write_baselines(output: Output, writer: Writer) -> None:
    """Writes a row of ours for each game and for their mean, each with the published row below."""
    scores, methods = probe_scores(output, writer.source), [one.method for one in columns(output)]
    table = summarise(output, scores)
    by_game = pd.read_csv(Path(__file__).with_suffix(".csv"), index_col="game")[methods]
    published = by_game.loc[table["game"][:-1]]
    published.loc["mean"] = published.mean()

    text, lines = text_table(output, table), list[list[str]]()
    for line, theirs in zip(text.rows, published.to_numpy(), strict=False):
        lines += [
            line,
            [f"{line[0].partition(' (')[0]}, published", *(f"{f1:.2f}" for f1 in theirs)],
        ]
    rivals = [[(row, n + 1) for n in range(len(methods))] for row in range(len(lines))]
    lines[-1:-1] = [line for line in text.rows if line[0] == INTERVAL]
    rivals[-1] = [(len(lines) - 1, column) for _, column in rivals[-1]]
    lines += [line for line in text.rows[len(published) :] if line[0] != INTERVAL]
    caption = f"{text.caption} Published scores are those of Anand et al. (2019)."
    for method in methods:
        place = list(table).index(f"{method}_std") + 1
        table.insert(place, f"{method}_published", published[method].to_numpy())
    writer.csv(scores, "_seeds")
    writer.table(
        table.round(4), replace(text, rows=lines, caption=caption, rivals=rivals), floats=None
    )
