"""The long table: a row for each score of each seed, whatever measured it."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import nan
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.outputs import Output, Row
from contrastlab.storage import scores as stored
from contrastlab.storage.files import RUN, read_json
from contrastlab.storage.scores import COLLAPSED_FROM, ProbeScore, require_whole

PROTOCOLS, SCOPES, METRICS = ("authors", "described"), ("global", "local"), ("hits1", "mrr")
PROBE_SPLITS = ("validation", "test")
FLOORS = {"no_change": "No change", "chance": "Chance"}
"""What a score must beat to mean anything."""
VALIDATION_LOSS = "validation_loss"
NO_LEAD = 0.01  # in F1, which Mengistu et al. count as a tie

Record = dict[str, Any]


class Cell(NamedTuple):
    """One of a run's ranking scores."""

    scope: str
    steps: int
    metric: str

    @property
    def name(self) -> str:
        return f"{self.metric}_{self.scope}_{self.steps}"


def ranking_cells(
    horizons: Sequence[int], scopes: Sequence[str] = SCOPES, metrics: Sequence[str] = ("hits1",)
) -> list[Cell]:
    return [Cell(scope, k, metric) for k, scope, metric in product(horizons, scopes, metrics)]


class Level(NamedTuple):
    """A probe's scores for one variable, for a category of them, or for all."""

    split: str
    level: str
    name: str
    f1: float
    accuracy: float
    majority_f1: float
    """Of always answering the commonest label."""


def read_long_table(output: Output, source: Path) -> pd.DataFrame:
    """Returns `row` (its number in the output), `seed`, `run`, `score`, `value` and FLOORS.

    `tied` and `collapsed` are of the model. `kind` is ranking, probe or planning for a line of
    such a file, whose own columns come along, and `measure` for a score that is one function.
    """
    if any(row.run is None for row in output.rows):
        raise ContrastlabError(f"a tuning of {output.name} has not chosen yet: run the build again")
    records, known = [], dict[tuple[str, str], list[str]]()
    for number, row in enumerate(output.rows):
        for seed in row.seeds:
            found: list[Record] = []
            for path in (source / path for path in row.paths(seed)):
                read = [*_READERS[re.split(r"\W", path.name)[0]](path, output, row)]
                names = sorted(one["score"] for one in read)
                alike = str(row.run) if path.name.startswith("measure") else row.dataset
                require_whole(path, known.setdefault((alike, path.name), names) == names)
                if twice := {*names} & {one["score"] for one in found}:
                    raise ContrastlabError(f"two scores are called {min(twice)}: rename yours")
                found += read
            of_model = {key: found[0].get(key, 0) for key in ("tied", "collapsed")}
            records += [{"row": number, "seed": seed, "run": row.run} | r | of_model for r in found]
    table = pd.DataFrame(records)
    types: Record = dict.fromkeys(FLOORS, float) | {"steps": "Int64", "collapsed": int}
    return table.reindex(columns=[*dict.fromkeys([*table, *types])]).astype(types)


def _ranking(path: Path, output: Output, row: Row) -> Iterator[Record]:
    """A score by the other protocol than the output's has that in front of its name."""
    scores = stored.read_scores(path)
    every = product(PROTOCOLS, SCOPES, {*output.horizons, *(s.steps for s in scores)}, METRICS)
    require_whole(path, sorted(score.key for score in scores) == sorted(every))
    for score in scores:
        prefix = "" if score.protocol == (output.protocol or "authors") else f"{score.protocol}_"
        about = {"kind": "ranking", "score": prefix + Cell(*score.key[1:]).name}
        yield about | score._asdict() | {"collapsed": score.tied >= COLLAPSED_FROM}


def _probe(path: Path, output: Output, row: Row) -> Iterator[Record]:
    """`f1` and `accuracy` are of all variables, on the test split."""
    if not (scores := stored.read_probe_scores(path)):
        if row.file == path.name:  # without labels, all that is known of an encoder is its loss
            yield {"kind": "probe", "score": VALIDATION_LOSS, "value": _lowest_loss(path.parent)}
        return
    lead = fmean(score.f1 - score.majority_f1 for score in scores if score.split == "test")
    collapsed = not row.is_majority and (scores[0].tied >= COLLAPSED_FROM or lead <= NO_LEAD)
    about = {"kind": "probe", "tied": scores[0].tied, "collapsed": collapsed}
    *parts, whole = probe_levels(scores)
    for level in [*parts, whole]:
        name = "f1" if level is whole else "/".join(level[:3])
        figures = {"score": name, "value": level.f1, "chance": level.majority_f1}
        yield about | figures | level._asdict()
    yield from ({"score": key, "value": getattr(whole, key)} for key in Level._fields[-2:])


def _lowest_loss(folder: Path) -> float:
    if not (curve := folder / "loss.csv").exists():
        return nan
    return float(pd.read_csv(curve).query("term == 'validation'")["value"].min())


def _planning(path: Path, output: Output, row: Row) -> Iterator[Record]:
    for score in stored.read_planning_scores(path, output.horizons):
        figures = {"score": f"success_{score.steps}", "value": score.success}
        yield {"kind": "planning", "chance": score.random} | figures | score._asdict()
        for name in ("random", "true_state"):
            yield {"score": f"{name}_{score.steps}", "value": getattr(score, name)}


def _measure(path: Path, output: Output, row: Row) -> Iterator[Record]:
    """Beside `x`, the numbers `x_chance` and `x_no_change` are its floors."""
    numbers = stored.read_numbers(path)
    floors = {f"{name}_{floor}" for name, floor in product(numbers, FLOORS)}
    for name in (name for name in numbers if name not in floors):
        beside = {floor: numbers.get(f"{name}_{floor}") for floor in FLOORS}
        yield {"kind": "measure", "score": name, "value": numbers[name]} | beside


def _goals(path: Path, output: Output, row: Row) -> Iterator[Record]:
    return (record | {"kind": "goals"} for record in _measure(path, output, row))


_READERS = {
    "scores": _ranking,
    "probe": _probe,
    "codes": _probe,
    "planning": _planning,
    "goals": _goals,
    "measure": _measure,
}
"""By the first word of a file's name."""


def probe_levels(scores: Sequence[ProbeScore]) -> Iterator[Level]:
    """Yields each split's scores by variable, by category, and of the whole data set.

    The last is the mean within each category, and then over categories.
    """
    for split in PROBE_SPLITS if scores else ():
        variables, categories = [score for score in scores if score.split == split], []
        yield from (Level(split, "variable", s.variable, *_means([s])) for s in variables)
        for category in dict.fromkeys(category for s in variables for category in s.categories):
            members = [s for s in variables if category in s.categories]
            categories.append(Level(split, "category", category, *_means(members)))
        yield from categories
        yield Level(split, "dataset", "all", *_means(categories))


def _means(scores: Sequence[ProbeScore | Level]) -> list[float]:
    return [fmean(getattr(score, name) for score in scores) for name in Level._fields[3:]]


def run_facts(source: Path, row: Row, key: str) -> list[Any]:
    """Returns this entry of each seed's run.json, where there is one."""
    paths = (source / row.path(seed, "run.json") for seed in row.seeds)
    found = (read_json(p, RUN, lambda run: run.get(key), "train") for p in paths if p.exists())
    return [fact for fact in found if fact is not None]


def training_minutes(source: Path, row: Row) -> float:
    """Returns the mean over seeds, or NaN for a row that is not trained."""
    return fmean(run_facts(source, row, "seconds") or [nan]) / 60
