"""Welch's test of each line of an experiment against its baseline."""

import pandas as pd

from contrastlab.report import words as common
from contrastlab.report.experiments import words
from contrastlab.report.experiments.per_seed import ACCURACY, LOSS, identity, names_of, origin
from contrastlab.report.per_seed import collapsed
from contrastlab.report.statistics import Sample, Welch, holm, welch
from contrastlab.report.typeset import TextTable
from contrastlab.report.welch import FIGURES, figures_of
from contrastlab.settings.experiments.jobs import ExperimentJob

MEANS = ["mean_a", "mean_b", "seeds"]


def compare(job: ExperimentJob, measures: pd.DataFrame) -> pd.DataFrame:
    """All of them are one family for Holm. The index is the numbers of the two lines."""
    tested = [name for name in names_of(measures) if name not in (ACCURACY, LOSS)]
    pairs = [(own, other) for own, line in enumerate(job.lines) for other in line.baselines]
    records = []
    for pair in pairs:
        line, baseline = (job.lines[number] for number in pair)
        seeds = [measures.loc[[number]] for number in pair]
        at = "; ".join(f"{key}={value}" for key, value in baseline.swept.items())
        labels = identity(job, line) | {"baseline": baseline.method, "baseline_at": at}
        for name in (name for name in tested if seeds[0][name].notna().all()):
            a, b = (Sample.of(part[name].tolist()) for part in seeds)
            records.append(
                {"pair": pair, **labels, "score": name}
                | dict(zip(MEANS, (a.mean, b.mean, a.size), strict=True))
                | welch(a, b)._asdict()
                | {"collapsed": sum(map(collapsed, seeds)), **origin(job)}
            )
    columns = ["pair", *identity(job, job.lines[0]), "baseline", "baseline_at", "score", *MEANS]
    tests = pd.DataFrame(records, columns=[*columns, *Welch._fields, "collapsed", *origin(job)])
    tests.insert(list(tests).index("p") + 1, "p_holm", holm(tests["p"].tolist()))
    return tests.set_index("pair")


def display(job: ExperimentJob, tests: pd.DataFrame) -> TextTable:
    places, lines = 1 if job.protocol else 3, []
    for pair, test in zip(tests.index, tests.to_dict("records"), strict=True):
        methods = " vs ".join(words.line(job.lines[number]) for number in pair)
        score = ", ".join(filter(None, words.HEADINGS[test["score"]]))
        text = [common.dataset(test["dataset"]), common.marked(methods, test["collapsed"]), score]
        lines.append(text + figures_of(test, places))
    caption = (
        f"Two-sided Welch's tests over {len(job.seeds)} seed(s). A difference is the first "
        "method's mean less the second's. Holm's adjustment is over all of these tests."
    )
    if not lines:
        caption = "There is nothing to test: that takes two lines of a data set that have scores."
    columns = [("", heading) for heading in ["Data set", "Methods", "Score", *FIGURES]]
    caption += f" {words.origin(job)}{common.collapse(tests['collapsed'])}"
    return TextTable(columns, lines, caption, text_columns=3)
