"""Expands an experiment into runs. They join the papers' plans, so equal runs are shared."""

import json
import math
from collections.abc import Mapping
from itertools import product
from typing import Any, cast

from contrastlab.config.custom import CustomFunction
from contrastlab.config.experiments import Experiment, ExperimentMethod
from contrastlab.config.load import KEYS_WITHOUT_EFFECT, PROJECT, LoadedSettings, load_settings
from contrastlab.config.methods import Recipe
from contrastlab.config.schema import Settings
from contrastlab.config.sections import Method
from contrastlab.config.sources import leaves, nested, normalize_game_names, overlay
from contrastlab.errors import ContrastlabError
from contrastlab.settings.bvsdim.jobs import DEFAULT_SKIP
from contrastlab.settings.bvsdim.plan import Plan as InfoMaxPlan
from contrastlab.settings.experiments.jobs import ExperimentJob, Line
from contrastlab.settings.plan import Plan

MAX_POINTS = 256
OPTIONS = "options."

Point = tuple[int, ...]
"""The place of each key's value in its list."""


def plan_experiment(
    name: str, experiment: Experiment, given: Mapping[str, Any], first: Plan, second: InfoMaxPlan
) -> ExperimentJob:
    """`given` are the user's settings."""
    try:
        return _Planner(experiment, given, first, second).job(name)
    except ContrastlabError as error:
        raise ContrastlabError(f"experiments.{name}: {error}") from error


class _Planner:
    def __init__(
        self, experiment: Experiment, given: Mapping[str, Any], first: Plan, second: InfoMaxPlan
    ) -> None:
        self.experiment, self.sweep = experiment, experiment.sweep
        self.first, self.second = first, second
        own = [key for key, _ in leaves(experiment.settings)]
        for key in [*own, *(key for key in self.sweep if key != "slots")]:
            if any(f"{key}.".startswith(f"{neutral}.") for neutral in KEYS_WITHOUT_EFFECT):
                raise ContrastlabError(f"{key} cannot differ between experiments in this way")
        for key in (key for key in self.sweep if "." not in key):
            _refuse_bare(key, experiment, first.settings)
        if math.prod(map(len, self.sweep.values())) > MAX_POINTS:
            raise ContrastlabError(f"the sweep has more than {MAX_POINTS} combinations")
        others = {key: value for key, value in given.items() if key != "experiments"}
        self.given = overlay(others, normalize_game_names(nested(experiment.settings)))
        self.points = list(product(*(range(len(values)) for values in self.sweep.values())))
        self._loaded: dict[str, LoadedSettings] = {}

    def job(self, name: str) -> ExperimentJob:
        experiment, loaded = self.experiment, self._load({})
        ranks, settings = experiment.reference.ranks, loaded.settings
        lines = list[Line]()
        for dataset in experiment.datasets:
            block = {method.name: self._lines(dataset, method) for method in experiment.methods}
            if any(
                line.dataset == _first(block[experiment.reference.name]).dataset for line in lines
            ):
                raise ContrastlabError(f"the data set {dataset} is given twice")
            lines += _with_baselines(block, experiment.reference.name, len(lines))
        for key, values in self.sweep.items():
            if len(values) > 1 and not any(key in line.swept for line in lines):
                raise ContrastlabError(f"sweeping {key} changes none of these runs or their scores")
        return ExperimentJob(
            name=name,
            lines=tuple(lines),
            keys=tuple(self.sweep),
            seeds=experiment.seeds or (settings if ranks else settings.bvsdim).seeds,
            protocol=experiment.protocol if ranks else None,
            preset=settings.preset,
            changes=tuple(change for change in loaded.changes if self._bears(change)),
        )

    def _bears(self, change: str) -> bool:
        key, equals, _ = change.partition("=")
        if not equals or key in ("compute", "precision"):
            return key not in self.sweep
        return (
            key not in self.sweep and key.startswith("bvsdim.") != self.experiment.reference.ranks
        )

    def _lines(self, dataset: str, method: ExperimentMethod) -> dict[Point, Line]:
        """At each point. Points that differ only in keys which do not matter have equal lines."""
        found = {point: self._line(dataset, method, point) for point in self.points}
        matter = [
            (place, key)
            for place, (key, values) in enumerate(self.sweep.items())
            if len(values) == 1
            or any(found[p] != found[(*p[:place], 0, *p[place + 1 :])] for p in self.points)
        ]
        return {
            point: line.model_copy(
                update={"swept": {key: _text(self.sweep[key][point[n]]) for n, key in matter}}
            )
            for point, line in found.items()
        }

    def _line(self, dataset: str, method: ExperimentMethod, point: Point) -> Line:
        values = {key: self.sweep[key][n] for key, n in zip(self.sweep, point, strict=True)}
        options = {k.removeprefix(OPTIONS): v for k, v in values.items() if k.startswith(OPTIONS)}
        given = ("batch", "shape", "rng") if method.ranks else ("anchors", "rng")
        place = method.function
        own = CustomFunction.at(place, method.options | options, given) if place else None
        changes = {key: value for key, value in values.items() if not key.startswith(OPTIONS)}
        settings = self._load(changes).settings
        if not method.ranks:
            return self._probed(settings, dataset, method, own)

        plan = self.first.under(settings)
        data = plan.data.by_name(dataset)
        slots = settings.slots[0] if "slots" in values else self.experiment.slots
        kind = "cswm_own" if own else cast(Method, method.name)
        job = plan.model(data, kind, data.slots_for(kind, slots or settings.figures.slots), own=own)
        plan.check_pools(row := plan.row(data, job))
        return Line(
            dataset=data.name,
            method=method.name,
            swept={},
            slots=job.slots,
            run=str(row.run),
            scoring=f"scores-{row.scoring}",
        )

    def _probed(
        self, settings: Settings, dataset: str, method: ExperimentMethod, own: CustomFunction | None
    ) -> Line:
        plan, schedules = self.second.under(settings), settings.bvsdim
        recipe = None
        if own:
            recipe = Recipe(views="own", ratio=None, local_local=method.local_local, own=own)
        source, name = plan.source(dataset), own.name if own else method.name
        entry = plan.entry(source, DEFAULT_SKIP, name, schedules.training, schedules.probe, recipe)
        return Line(
            dataset=source,
            method=method.name,
            swept={},
            slots=None,
            run=entry.run,
            scoring=entry.probe,
        )

    def _load(self, changes: Mapping[str, Any]) -> LoadedSettings:
        if (key := repr(changes)) not in self._loaded:
            above = normalize_game_names(nested(changes))
            self._loaded[key] = load_settings(PROJECT, overlay(self.given, above))
        return self._loaded[key]


def _refuse_bare(key: str, experiment: Experiment, settings: Settings) -> None:
    """`beta` is more often meant for `cswm.beta` than mistyped."""
    if key not in Settings.model_fields:
        meant = [name for name, _ in leaves(settings.model_dump()) if name.endswith(f".{key}")]
        meant = sorted(meant, key=len)[:1] + [OPTIONS + key] * any(
            m.function for m in experiment.methods
        )
        if meant:
            raise ContrastlabError(
                f"sweep: unknown key {key!r}; did you mean {' or '.join(meant)}?"
            )


def _with_baselines(block: dict[str, dict[Point, Line]], baseline: str, start: int) -> list[Line]:
    """A line meets the baseline at the same point; the baseline's own lines meet its first."""
    distinct = list({repr(line): line for at in block.values() for line in at.values()}.values())
    lines = []
    for line in distinct:
        met = [block[baseline][point] for point, own in block[line.method].items() if own == line]
        if line.method == baseline:
            met = [first] if (first := _first(block[baseline])) != line else []
        numbers = dict.fromkeys(start + distinct.index(other) for other in met)
        lines.append(line.model_copy(update={"baselines": tuple(numbers)}))
    return lines


def _first(lines: dict[Point, Line]) -> Line:
    return next(iter(lines.values()))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
