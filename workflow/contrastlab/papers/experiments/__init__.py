"""The user's experiments. They share the papers' job graph, so identical runs train once."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

from contrastlab.config.custom import CustomFunction, Plugin, takes_option
from contrastlab.config.experiments import MAX_POINTS, Experiment, ExperimentMethod
from contrastlab.config.load import PROJECT, SELECTION_KEYS, LoadedSettings, load_settings
from contrastlab.config.methods import PLUGIN_BASES, custom_recipe, plugin_recipe
from contrastlab.config.named_files import strings_in
from contrastlab.config.schema import Settings
from contrastlab.config.sources import leaves, normalized, overlay
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import dataset_by_name
from contrastlab.jobs.encoders import frame_source, plan_encoder_row, plan_frozen_row
from contrastlab.jobs.evaluations import with_planning
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.names import find_runs_by_earlier_digest
from contrastlab.jobs.outputs import Output, OutputDefinition, Row
from contrastlab.jobs.world_models import (
    check_pools,
    plan_world_model_row,
    plugin_spec,
    world_model_spec,
)

OPTIONS = "options."

Point = tuple[int, ...]
"""A point of a sweep: for each key, the position of its value."""


@dataclass(frozen=True)
class ExperimentDefinition(OutputDefinition):
    def plan(self, plan: Plan, loaded: LoadedSettings, earlier: Collection[str]) -> Output:
        name = self.name.removeprefix("experiments/")
        try:
            whole = _Sweep(plan, plan.settings.experiments[name], loaded.overrides).output(
                self.name
            )
        except ContrastlabError as error:
            raise ContrastlabError(f"experiments.{name}: {error}") from error
        chosen = (n for n, row in enumerate(whole.rows) if loaded.selection.has_method(row.method))
        return whole.keeping(list(chosen))


def experiment_definition(name: str) -> OutputDefinition:
    writer = f"{__name__}.tables:write_experiment"
    return ExperimentDefinition(
        f"experiments/{name}", name, "experiment", writer, when_unfinished="same_seeds"
    )


class _Sweep:
    """Expands an experiment into a row for each data set, method and point."""

    def __init__(self, plan: Plan, experiment: Experiment, overrides: Mapping[str, Any]) -> None:
        self.plan, self.experiment, self.sweep = plan, experiment, experiment.sweep
        _check_keys(experiment, plan.settings)
        others = {
            key: value for key, value in overrides.items() if key not in ("experiments", "methods")
        }
        self.overrides = overlay(others, normalized(experiment.settings))
        self.points = list(product(*(range(len(values)) for values in self.sweep.values())))
        self._loaded: dict[str, LoadedSettings] = {}
        self._functions = {
            one.name: self._function(one, one.function)
            for one in experiment.methods
            if one.function
        }
        settings, self.uses_ranking = self._load({}).settings, experiment.reference.is_world_model
        self.seeds = experiment.seeds or (settings if self.uses_ranking else settings.bvsdim).seeds

    def output(self, name: str) -> Output:
        experiment, rows = self.experiment, list[Row]()
        for dataset in experiment.datasets:
            block = {method.name: self._rows(dataset, method) for method in experiment.methods}
            new = _with_baselines(block, experiment.reference.name, len(rows))
            if any(row.dataset == new[0].dataset for row in rows):
                raise ContrastlabError(f"the data set {dataset} is given twice")
            rows += new
        for key, values in self.sweep.items():
            if len(values) > 1 and not any(key in row.swept for row in rows):
                raise ContrastlabError(f"sweeping {key} changes none of these runs or their scores")
        return Output(
            name=name,
            preset=self.plan.settings.preset,
            changes=tuple(filter(self._depends_on, self._load({}).changes)),
            rows=tuple(rows),
            sweep=tuple(self.sweep),
            protocol=experiment.protocol if self.uses_ranking else None,
            probe="benchmark" if self.uses_ranking else experiment.probe,
        )

    def _depends_on(self, change: str) -> bool:
        key, is_setting, _ = change.partition("=")
        # The user's top-level `network` spreads to these sections, which few experiments use.
        if (section := key.partition(".")[0]) in ("cswm_nce", "three_bodies"):
            methods = (name for one in self.experiment.methods for name in (one.name, one.base))
            if section not in (*methods, *self.experiment.datasets):
                return False
        for_any_method = not is_setting or key in ("compute", "precision")
        return key not in self.sweep and (
            for_any_method or key.startswith("bvsdim.") != self.uses_ranking
        )

    def _rows(self, dataset: str, method: ExperimentMethod) -> dict[Point, Row]:
        """Returns the row at each sweep point. Rows are equal along keys the method ignores."""
        found = {point: self._row(dataset, method, point) for point in self.points}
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

    def _row(self, dataset: str, method: ExperimentMethod, point: Point) -> Row:
        values = {key: self.sweep[key][n] for key, n in zip(self.sweep, point, strict=True)}
        options = {k.removeprefix(OPTIONS): v for k, v in values.items() if k.startswith(OPTIONS)}
        custom = self._functions.get(method.name)
        if custom:
            options = {k: v for k, v in options.items() if k in custom.options}
            custom = custom.model_copy(update={"options": custom.options | options})
            if any(strings_in(options)):  # which may name files
                custom = custom.model_copy(update={"code": custom.code_now()})
        settings = self._load(
            {k: v for k, v in values.items() if not k.startswith(OPTIONS)}
        ).settings
        plan = self.plan.with_settings(settings)

        if self.uses_ranking:
            slots = settings.slots[0] if "slots" in values else self.experiment.slots
            row = _world_model_row(plan, dataset, method, custom, slots or settings.figures.slots)
            if self.experiment.planning:
                row = with_planning(plan, row, dataset_by_name(plan, dataset))
        else:
            source, scaled = frame_source(settings, dataset), self.experiment.probe != "benchmark"
            row = _encoder_row(plan, source, method, custom, scaled)
        kept = row.model_dump(include={"dataset", "run", "file", "slots", "planning_file"})
        return Row(**kept, method=method.name, seeds=self.seeds)

    def _function(self, method: ExperimentMethod, place: str) -> CustomFunction:
        """Returns the method's code, with the first value of each swept option that it gets."""
        places, options = [m.function for m in self.experiment.methods if m.function], {}
        for key in (key for key in self.sweep if key.startswith(OPTIONS)):
            takers = [one for one in places if takes_option(one, key.removeprefix(OPTIONS))]
            if place in (takers or places):  # if none takes it, all refuse it
                options[key.removeprefix(OPTIONS)] = self.sweep[key][0]
        custom = CustomFunction.at(place, method.options | options, _arguments(method))
        find_runs_by_earlier_digest(custom.code, custom.code_now(with_classes=True))
        return custom

    def _load(self, changes: Mapping[str, Any]) -> LoadedSettings:
        if (key := repr(changes)) not in self._loaded:
            self._loaded[key] = load_settings(PROJECT, overlay(self.overrides, normalized(changes)))
        return self._loaded[key]


def _arguments(method: ExperimentMethod) -> tuple[str, ...]:
    """Returns the names of what the method's custom code is called with, before its options."""
    return {
        "sampler": ("batch", "shape", "rng"),
        "views": ("anchors", "rng"),
        "loss": ("code", "predicted", "next_code", "negative")
        if method.is_world_model
        else ("code", "views"),
        "miner": ("code", "batch", "rng"),
        "encoder": ("architecture",) if method.is_world_model else (),
        "transition": ("architecture",),
        "frozen": ("weights",) if method.weights else (),
    }.get(str(method.kind), ("spec", "data"))


def _plugin(method: ExperimentMethod, custom: CustomFunction) -> Plugin:
    base = method.base if method.kind in PLUGIN_BASES else None
    return Plugin(kind=cast(Any, method.kind), base=base, function=custom)


def _world_model_row(
    plan: Plan, dataset: str, method: ExperimentMethod, custom: CustomFunction | None, slots: int
) -> Row:
    data, name = dataset_by_name(plan, dataset), "cswm_own" if custom else method.name
    slots = data.slots_for(name, slots)
    if custom and not method.sampler:
        spec = plugin_spec(plan.settings, data, _plugin(method, custom), slots)
    else:
        spec = world_model_spec(plan.settings, data, name, slots, custom=custom)
    row = plan_world_model_row(plan, data, spec)
    check_pools(plan.graph, row)
    return row


def _encoder_row(
    plan: Plan, source: str, method: ExperimentMethod, custom: CustomFunction | None, scaled: bool
) -> Row:
    if not custom:
        return plan_encoder_row(plan, source, method.name, standardised=scaled)
    if method.frozen:
        return plan_frozen_row(plan, source, custom, method.weights, scaled)
    if method.views:
        recipe = custom_recipe(method.local_local, custom)
    else:
        recipe = plugin_recipe(_plugin(method, custom))
    return plan_encoder_row(plan, source, custom.name, recipe=recipe, standardised=scaled)


def _check_keys(experiment: Experiment, settings: Settings) -> None:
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
