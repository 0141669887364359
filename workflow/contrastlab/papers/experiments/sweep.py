"""Expands an experiment into a row for each data set, method and point of its sweep."""

import json
import math
from collections.abc import Mapping
from itertools import product
from typing import Any

from contrastlab.config.custom import CustomFunction, takes_option
from contrastlab.config.experiment_methods import ExperimentMethod
from contrastlab.config.experiments import MAX_POINTS, Experiment
from contrastlab.config.load import PROJECT, SELECTION_KEYS, LoadedSettings, load_settings
from contrastlab.config.schema import Settings
from contrastlab.config.sources import leaves, normalized, overlay
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.outputs import Output, Row
from contrastlab.jobs.scores import with_score
from contrastlab.papers.experiments.entries import Entry, place_of

OPTIONS = "options."

Point = tuple[int, ...]
"""A point of a sweep: for each key, the position of its value."""


class Sweep:
    def __init__(self, plan: Plan, experiment: Experiment, loaded: LoadedSettings) -> None:
        self.plan, self.experiment, self.sweep = plan, experiment, experiment.sweep
        _check_keys(experiment, plan.settings)
        others = {k: v for k, v in loaded.overrides.items() if k not in ("experiments", "methods")}
        self.overrides, self.undone = (
            overlay(others, normalized(experiment.settings)),
            loaded.undone,
        )
        self.points = list(product(*(range(len(values)) for values in self.sweep.values())))
        self._loaded: dict[str, LoadedSettings] = {}
        self.entries = [Entry(one, self._swept_options(one)) for one in experiment.methods]
        self.scores: list[str | CustomFunction] = [
            CustomFunction.at(one.score, one.options, ("model", "test", "train"))
            if one.score
            else str(one.name)
            for one in experiment.scores
        ]
        self.scores += ["planning"] * (experiment.planning and "planning" not in self.scores)
        settings, self.predicts = self._load({}).settings, experiment.reference.predicts
        self.seeds = experiment.seeds or (settings if self.predicts else settings.bvsdim).seeds

    def output(self, name: str) -> Output:
        experiment, rows = self.experiment, list[Row]()
        for dataset in experiment.datasets:
            block = {entry.given.name: self._rows(dataset, entry) for entry in self.entries}
            new = _with_baselines(block, experiment.reference.name, len(rows))
            if any(row.dataset == new[0].dataset for row in rows):
                raise ContrastlabError(f"the data set {dataset} is given twice")
            rows += new
        for key, values in self.sweep.items():
            if len(values) > 1 and not any(key in row.swept for row in rows):
                raise ContrastlabError(f"sweeping {key} changes none of these runs or their scores")
        for entry in self.entries if not self.undone else ():
            self._check_own_settings(entry)
        swept = tuple(f".{key}=" for key in self.sweep)
        return Output(
            name=name,
            preset=self.plan.settings.preset,
            changes=tuple(
                c for c in self._load({}).changes if not any(k in f".{c}" for k in swept)
            ),
            rows=tuple(rows),
            sweep=tuple(self.sweep),
            protocol=experiment.protocol if self.predicts else None,
            probe="standardised" if self.predicts else experiment.probe,
            horizons=self._load({}).settings.ranking.horizons,
        )

    def _check_own_settings(self, entry: Entry) -> None:
        """Its caption will name them, so each must have an effect."""

        def runs(own: Mapping[str, Any]) -> list[str | None]:
            datasets = self.experiment.datasets
            return [self._row(one, entry, self.points[0], own).run for one in datasets]

        for key in entry.settings:
            if key.removeprefix("bvsdim.") in {k.removeprefix("bvsdim.") for k in self.sweep}:
                raise ContrastlabError(f"{key} is swept, and so cannot be set for one method")
            rest = {other: value for other, value in entry.settings.items() if other != key}
            differs = self._load(rest).settings != self._load(entry.settings).settings
            if differs and runs(rest) == runs(entry.settings):
                raise ContrastlabError(f"{key} changes nothing of {entry.given.name}")

    def _rows(self, dataset: str, entry: Entry) -> dict[Point, Row]:
        """Returns the row at each sweep point. Rows are equal along keys the method ignores."""
        found = {point: self._row(dataset, entry, point, entry.settings) for point in self.points}
        relevant = [
            (axis, key)
            for axis, (key, values) in enumerate(self.sweep.items())
            if len(values) == 1
            or any(found[p] != found[(*p[:axis], 0, *p[axis + 1 :])] for p in self.points)
        ]
        return {
            point: row.model_copy(
                update={
                    "swept": {key: swept_text(self.sweep[key][point[n]]) for n, key in relevant}
                }
            )
            for point, row in found.items()
        }

    def _row(self, dataset: str, entry: Entry, point: Point, own: Mapping[str, Any]) -> Row:
        """`own` are the method's settings."""
        values = {key: self.sweep[key][n] for key, n in zip(self.sweep, point, strict=True)}
        options = {k.removeprefix(OPTIONS): v for k, v in values.items() if k.startswith(OPTIONS)}
        changes = {key: value for key, value in values.items() if not key.startswith(OPTIONS)}
        settings, given = self._load(changes | dict(own)).settings, entry.given
        slots = given.slots or (settings.slots[0] if "slots" in values else self.experiment.slots)
        plan, probe = self.plan.with_settings(settings), self.experiment.probe
        row, data = entry.plan(plan, dataset, slots or settings.figures.slots, options, probe)
        for score in self.scores:
            row = with_score(plan, row, data, score)
        kept = row.model_dump(include={"dataset", "run", "file", "more_files", "slots"})
        label = None if given.name == given.method else given.name
        return Row(**kept, method=given.name, label=label, seeds=self.seeds, changes=entry.changes)

    def _swept_options(self, method: ExperimentMethod) -> dict[str, Any]:
        """Returns the first value of each swept option that the method gets."""
        options = {}
        for key in (key for key in self.sweep if key.startswith(OPTIONS)):
            name, methods = key.removeprefix(OPTIONS), self.experiment.methods
            own = [one for one in methods if one.function]
            takers = [one for one in own if takes_option(str(one.function), name)] or [
                one for one in methods if (at := place_of(one)) and takes_option(at, name, True)
            ]
            if method in (takers or own):  # if none takes it, all refuse it
                options[name] = self.sweep[key][0]
        return options

    def _load(self, changes: Mapping[str, Any]) -> LoadedSettings:
        if (key := repr(changes)) not in self._loaded:
            loaded = load_settings(PROJECT, overlay(self.overrides, normalized(changes)))
            self._loaded[key] = loaded.undoing(self.undone)
        return self._loaded[key]


def _check_keys(experiment: Experiment, settings: Settings) -> None:
    if "ranking.horizons" in experiment.sweep:
        raise ContrastlabError("ranking.horizons cannot be swept: list them all in `settings`")
    changed = [key for key, _ in leaves(experiment.settings)]
    for key in [*changed, *(key for key in experiment.sweep if key != "slots")]:
        if any(f"{key}.".startswith(f"{fixed}.") for fixed in SELECTION_KEYS):
            raise ContrastlabError(f"{key} cannot be set in an experiment's `settings` or `sweep`")
    # An unknown key such as `beta` usually lacks its section, so suggest `cswm.beta`.
    for key in (k for k in experiment.sweep if "." not in k and k not in Settings.model_fields):
        suggestions = sorted(
            (k for k, _ in leaves(settings.model_dump()) if k.endswith(f".{key}")), key=len
        )
        suggestions = suggestions[:1] + [OPTIONS + key] * any(
            method.function for method in experiment.methods
        )
        if suggestions:
            raise ContrastlabError(
                f"sweep: unknown key {key!r}; did you mean {' or '.join(suggestions)}?"
            )
    if math.prod(map(len, experiment.sweep.values())) > MAX_POINTS:
        raise ContrastlabError(f"the sweep has more than {MAX_POINTS} combinations")


def _with_baselines(block: dict[str, dict[Point, Row]], baseline: str, start: int) -> list[Row]:
    """Returns the distinct rows, numbered from `start`, each with those it is tested against.

    Each row is compared with the baseline at the same sweep point. The baseline's own rows are
    compared with the baseline at the first point.
    """
    distinct: dict[str, tuple[Row, list[Point]]] = {}
    for at in block.values():
        for point, row in at.items():
            distinct.setdefault(repr(row), (row, []))[1].append(point)
    baseline_at = {
        point: number
        for number, (row, points) in enumerate(distinct.values(), start)
        if row.method == baseline
        for point in points
    }
    first, rows = next(iter(block[baseline])), []
    for row, points in distinct.values():
        if row.method == baseline:
            points = [] if first in points else [first]
        numbers = dict.fromkeys(baseline_at[point] for point in points)
        rows.append(row.model_copy(update={"baselines": tuple(numbers)}))
    return rows


def swept_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
