"""Tables 1 to 3 of Biza et al., and the movable control of its section 4.1."""

import pandas as pd

from contrastlab.config.sections import HORIZONS
from contrastlab.report import words
from contrastlab.report.per_seed import IDENTITY, ORIGIN, Cell, collapsed, labels, values
from contrastlab.report.typeset import TextTable
from contrastlab.settings.jobs import ReportJob

GLOBAL = [Cell("global", steps, metric) for steps in HORIZONS for metric in ("hits1", "mrr")]
GLOBAL_AND_LOCAL = [Cell(s, steps, "hits1") for steps in HORIZONS for s in ("global", "local")]
CELLS = {"table1": GLOBAL, "table2": GLOBAL, "table3": GLOBAL_AND_LOCAL, "control": GLOBAL}
METRICS = {"hits1": "H@1", "mrr": "MRR"}


def summarise(job: ReportJob, per_seed: pd.DataFrame) -> pd.DataFrame:
    """Means and sample standard deviations over seeds. One seed leaves the deviation empty."""
    records = []
    for _, run in per_seed.groupby("row"):
        record = labels(run, IDENTITY)
        for cell in CELLS[job.name]:
            record[f"{column(cell)}_mean"] = values(run, cell).mean()
            record[f"{column(cell)}_std"] = values(run, cell).std(ddof=1)
        record |= {"seeds": run["seed"].nunique(), "collapsed": collapsed(run)}
        records.append(record | labels(run, ORIGIN))
    return pd.DataFrame(records)


def display(job: ReportJob, table: pd.DataFrame) -> TextTable:
    """The table in the paper's words, with a caption that says how it was made."""
    cells, tuned = CELLS[job.name], "batch_size" in table
    lines = []
    for row, figures in zip(job.rows, table.to_dict("records"), strict=True):
        line = words.row(row, figures["collapsed"])
        if tuned:
            line += [str(figures["batch_size"]), f"{figures['learning_rate']:g}"]
        line += [
            words.spread(figures[f"{column(c)}_mean"], figures[f"{column(c)}_std"]) for c in cells
        ]
        lines.append(line)

    headings = words.ROW + (["Batch", "Rate"] if tuned else [])
    columns = [("", name) for name in headings]
    local = any(cell.scope == "local" for cell in cells)
    columns += [heading(cell, with_scope=local) for cell in cells]
    shown = "Global (G) and local (L) Hits@1" if local else "Hits@1 and MRR"
    caption = f"{shown} in percent, by the authors' ranking protocol. "
    if local:
        caption += "Global ranks among other episodes, and local among an episode's own states. "
    return TextTable(
        columns, lines, caption + words.making(job, table["collapsed"]), text_columns=2
    )


def heading(cell: Cell, with_scope: bool) -> tuple[str, str]:
    scope = f" ({cell.scope[0].upper()})" if with_scope else ""
    return f"{cell.steps} step{'s' * (cell.steps > 1)}", METRICS[cell.metric] + scope


def column(cell: Cell) -> str:
    return f"{cell.metric}_{cell.scope}_{cell.steps}"
