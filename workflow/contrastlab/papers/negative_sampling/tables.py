"""Tables with a row for each data set and model: Tables 1 to 3, and the control of section 4.1."""

from collections.abc import Sequence

import pandas as pd

from contrastlab.jobs.outputs import Output
from contrastlab.papers.negative_sampling.scores import scores_of, table_note
from contrastlab.report.columns import BOLD_NOTE, Column, cells_of, ranking_column
from contrastlab.report.labels import dataset_label, mark_collapsed, method_label, scale_name
from contrastlab.report.scores import METRICS, Cell, ranking_cells
from contrastlab.report.typeset import Line, TextTable
from contrastlab.report.writer import Writer
from contrastlab.storage.scores import Score

RANKING_COLUMNS = [*Score._fields, "score"]
"""Those of a `_seeds.csv` file."""
LABELS = {"slots": "Slots", "batch_size": "Batch", "learning_rate": "Rate"}
NOT_RUN = {
    "best_published": "Best published",
    "cswm_published": "C-SWM, published",
    "random": "Random actions",
    "true_state": "Greedy on the true state",
}


def table_cells(table: str, horizons: Sequence[int]) -> list[Cell]:
    is_local = table == "table3"
    return ranking_cells(horizons) if is_local else ranking_cells(horizons, ["global"], METRICS)


def write_table(output: Output, writer: Writer) -> None:
    """Writes means and standard deviations over seeds, and the per-seed scores behind them."""
    scores, local = scores_of(output, writer.source), output.name == "table3"
    columns = [ranking_column(cell, local) for cell in table_cells(output.name, output.horizons)]
    table = scores.by_row([column.name for column in columns])
    shown = "Global (G) and local (L) Hits@1" if local else "Hits@1 and MRR"
    caption = f"{shown} in percent, ranked as in Biza et al.'s program."
    if local:
        caption += " Global ranks among other episodes, and local among an episode's own states."
    writer.csv(scores.by_seed("ranking", RANKING_COLUMNS), "_seeds")
    rounded = table.round(dict.fromkeys(table.filter(regex="^(hits1|mrr)_"), 2))
    writer.table(rounded, text_table(output, table, columns, caption), floats=None)


def text_table(
    output: Output,
    table: pd.DataFrame,
    columns: Sequence[Column],
    caption: str,
    split: str = "test",
) -> TextTable:
    """Returns these columns of a table from `Scores.by_row`, which may have rows of NOT_RUN."""
    is_ablation = "without" in table
    labels = {key: LABELS[key] for key in LABELS if key in table and not is_ablation}
    lines: list[Line] = []
    for whole in table.to_dict("records"):
        row = {key: value for key, value in whole.items() if pd.notna(value)}
        model = NOT_RUN.get(row["model"]) or method_label(row["model"], row.get("beta"))
        model = mark_collapsed(row.get("without", model), row.get("collapsed"))
        sizes = [f"{row[key]:g}" if key in row else "" for key in labels]
        end = ["", ""]
        if row["model"] not in NOT_RUN:
            end = [str(row["seeds"]), scale_name(row["preset"], row["scale"] == "paper")]
        lines.append([dataset_label(row["dataset"]), model, *sizes, *cells_of(row, columns), *end])
    first = ["Data set", "C-SWM-NCE without" if is_ablation else "Model", *labels.values()]
    headings = [("", heading) for heading in first] + [one[1:3] for one in columns]
    caption += f" {table_note(output, table['collapsed'].dropna(), split)}"
    return TextTable([*headings, ("", "Seeds"), ("", "Scale")], lines, caption, 2, BOLD_NOTE)
