"""The same models under the authors' ranking and the described one, each above its floor."""

from itertools import product

import pandas as pd

from contrastlab.config.sections import HORIZONS
from contrastlab.report import words
from contrastlab.report.per_seed import IDENTITY, ORIGIN, Cell, collapsed, labels, values
from contrastlab.report.typeset import TextTable
from contrastlab.settings.jobs import ReportJob

PROTOCOLS = {"authors": "Authors'", "described": "Described"}
SCOPES = ("global", "local")
CELLS = [Cell(*key) for key in product(SCOPES, HORIZONS, ("hits1", "mrr"))]


def summarise(per_seed: pd.DataFrame) -> pd.DataFrame:
    """A row for each model and cell."""
    records = []
    for (_, run), cell in product(per_seed.groupby("row"), CELLS):
        record = labels(run, IDENTITY) | cell._asdict()
        for protocol in PROTOCOLS:
            own = values(run, cell, protocol)
            record[f"{protocol}_mean"], record[f"{protocol}_std"] = own.mean(), own.std(ddof=1)
            record[f"{protocol}_no_change"] = values(run, cell, protocol, "no_change").mean()
        record |= {"seeds": run["seed"].nunique(), "collapsed": collapsed(run)}
        records.append(record | labels(run, ORIGIN))
    return pd.DataFrame(records)


def display(job: ReportJob, table: pd.DataFrame) -> TextTable:
    """10-step Hits@1 alone, so that it fits a page."""
    steps = max(HORIZONS)
    shown = table[(table["steps"] == steps) & (table["metric"] == "hits1")]
    by_scope = [shown[shown["scope"] == scope].to_dict("records") for scope in SCOPES]
    lines = []
    for row, *scopes in zip(job.rows, *by_scope, strict=True):
        line = words.row(row, scopes[0]["collapsed"])
        for figures, protocol in product(scopes, PROTOCOLS):
            line.append(words.spread(figures[f"{protocol}_mean"], figures[f"{protocol}_std"]))
            line.append(f"{figures[f'{protocol}_no_change']:.1f}")
        lines.append(line)
    columns = [("", heading) for heading in words.ROW] + [
        (scope.title(), heading)
        for scope, name in product(SCOPES, PROTOCOLS.values())
        for heading in (name, f"{name}, still")
    ]
    caption = (
        f"{steps}-step Hits@1 in percent, by the authors' protocol and by the one that their paper "
        "describes. Still is the score of the same encoder when it predicts no change. "
    )
    return TextTable(
        columns, lines, caption + words.making(job, table["collapsed"]), text_columns=2
    )
