"""An experiment's table: a row for each data set, method and point of the sweep."""

import pandas as pd

from contrastlab.report import words as common
from contrastlab.report.bvsdim.words import over_seeds
from contrastlab.report.experiments import words
from contrastlab.report.experiments.per_seed import identity, names_of, origin
from contrastlab.report.per_seed import collapsed
from contrastlab.report.typeset import TextTable
from contrastlab.settings.experiments.jobs import ExperimentJob


def summarise(job: ExperimentJob, measures: pd.DataFrame) -> pd.DataFrame:
    records = []
    for line, (_, seeds) in zip(job.lines, measures.groupby("line"), strict=True):
        record = identity(job, line)
        for name in names_of(measures):
            record[f"{name}_mean"], record[f"{name}_std"] = seeds[name].mean(), seeds[name].std()
        record |= {"seeds": len(seeds), "collapsed": collapsed(seeds)}
        records.append(record | origin(job))
    return pd.DataFrame(records)


def display(job: ExperimentJob, table: pd.DataFrame) -> TextTable:
    names = [name for name in words.HEADINGS if f"{name}_mean" in table]
    places, lines = 1 if job.protocol else 2, []
    for line, row in zip(job.lines, table.to_dict("records"), strict=True):
        method = common.marked(words.method(line.method), row["collapsed"])
        _, _, *settings = identity(job, line).values()
        lines.append(
            [common.dataset(line.dataset), method]
            + ["" if value is None else str(value) for value in settings]
            + [common.spread(row[f"{name}_mean"], row[f"{name}_std"], places) for name in names]
        )
    _, _, *keys = identity(job, job.lines[0])
    headings = ["Data set", "Method", *("Slots" if key == "slots" else key for key in keys)]
    caption = f"{words.scores(job, names)} Each cell: {over_seeds(job.seeds)}. {words.origin(job)}"
    columns = [("", heading) for heading in headings] + [words.HEADINGS[name] for name in names]
    return TextTable(columns, lines, caption + common.collapse(table["collapsed"]), text_columns=2)
