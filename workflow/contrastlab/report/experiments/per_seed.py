"""Gathers an experiment's scores: tidy, and as a few measures for each line and seed."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from contrastlab.report.bvsdim.per_seed import SPLITS, levels
from contrastlab.report.per_seed import checked_scores
from contrastlab.report.tables import GLOBAL_AND_LOCAL, column
from contrastlab.settings.experiments.jobs import ExperimentJob, Line
from contrastlab.storage.scores import read_probe_scores

F1, ACCURACY, LOSS = "f1", "accuracy", "validation_loss"


class Gathered(NamedTuple):
    tidy: pd.DataFrame
    measures: pd.DataFrame
    """By the number of the line, with the columns seed, run and tied, and one for each measure."""


def gather(job: ExperimentJob, scores: Sequence[Path]) -> Gathered:
    """`scores` go line by line, then seed by seed."""
    tidy, measures = [], []
    runs = product(enumerate(job.lines), job.seeds)
    for ((number, line), seed), path in zip(runs, scores, strict=True):
        rows, found = _ranked(job.protocol, path) if job.protocol else _probed(path)
        before = identity(job, line) | {"seed": seed}
        tidy += [before | row | origin(job) | {"run": line.run} for row in rows]
        tied = rows[0].get("tied", 0)
        measures.append({"line": number, "seed": seed, "run": line.run, "tied": tied} | found)
    return Gathered(pd.DataFrame(tidy), pd.DataFrame(measures).set_index("line"))


def names_of(measures: pd.DataFrame) -> list[str]:
    return [name for name in measures.columns if name not in ("seed", "run", "tied")]


def identity(job: ExperimentJob, line: Line) -> dict[str, Any]:
    slots = {"slots": line.slots} if job.protocol else {}
    swept = {key: line.swept.get(key) for key in job.keys if key != "slots"}
    return {"dataset": line.dataset, "method": line.method, **slots, **swept}


def origin(job: ExperimentJob) -> dict[str, str]:
    return {"preset": job.preset, "changes": "; ".join(job.changes)}


def _ranked(protocol: str, path: Path) -> tuple[list[dict[str, Any]], dict[str, float]]:
    scores = checked_scores(path, [(protocol, *cell) for cell in GLOBAL_AND_LOCAL])
    value = {score.key: score.value for score in scores}
    found = {column(cell): value[protocol, *cell] for cell in GLOBAL_AND_LOCAL}
    return [score._asdict() for score in scores], found


def _probed(path: Path) -> tuple[list[dict[str, Any]], dict[str, float]]:
    if rows := list(_levels(path)):
        return rows, {name: rows[-1][name] for name in (F1, ACCURACY)}
    # Without labels, all that is known of an encoder is its loss.
    curve, found = path.with_name("loss.csv"), {LOSS: float("nan")}
    if curve.exists():
        found[LOSS] = pd.read_csv(curve).query("term == 'validation'")["value"].min()
    return [found], found


def _levels(path: Path) -> Iterator[dict[str, Any]]:
    """The last is the whole data set's, on test frames."""
    scores = read_probe_scores(path)
    for split in SPLITS if scores else ():
        own = [score for score in scores if score.split == split]
        for level, name, f1, accuracy in levels(own, "all", "dataset"):
            place = {"split": split, "level": level, "name": name}
            yield place | {F1: f1, ACCURACY: accuracy, "tied": own[0].tied}
