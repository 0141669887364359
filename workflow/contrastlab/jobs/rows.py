"""Plans a row of a table: one method on one data set, with its usual score."""

from pathlib import Path
from typing import Any, cast

from contrastlab.config.custom import CustomFunction
from contrastlab.config.methods import BASELINES, Method
from contrastlab.config.sections import ProbeName
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset
from contrastlab.jobs.episodes import data_mb
from contrastlab.jobs.frames import split_files
from contrastlab.jobs.graph import Job, Plan, run_file
from contrastlab.jobs.outputs import Row
from contrastlab.jobs.runs import ENCODER_STEP_MB, add_training, run_spec
from contrastlab.jobs.scores import add_probe, add_ranking, probe_spec
from contrastlab.jobs.specs import ProbeSpec, RunSpec, SupervisedSpec


def plan_row(
    plan: Plan,
    data: Dataset,
    method: Method | str,
    slots: int = 0,
    max_seeds: int | None = None,
    probe: ProbeName = "benchmark",
) -> Row:
    """Adds the jobs that train and score a method, or that score one of the BASELINES."""
    if method == "supervised":
        return _supervised_row(plan, data)
    if isinstance(method, str) and method in BASELINES:
        spec = probe_spec(
            plan, data, cast(Any, method), "benchmark" if method == "majority" else probe
        )
        return _untrained_row(plan, data, method, spec)
    trained = run_spec(plan.settings, data, method, slots)
    return plan_run_row(plan, data, trained, max_seeds, probe=probe)


def plan_run_row(
    plan: Plan,
    data: Dataset,
    spec: RunSpec,
    max_seeds: int | None = None,
    split: str = "test",
    probe: ProbeName = "benchmark",
) -> Row:
    """A world model is ranked on `split`, and an encoder is probed."""
    method, entry = spec.method, plan.settings.entries.get(data.name)
    if method.built_in.needs_time_order and entry and entry.images:
        raise ContrastlabError(
            f"{method.name} needs frames in time order, and {data.name} has images"
        )
    run, options = add_training(plan, data, spec), cast(dict[str, Any], method.options)
    if not method.predicts:
        file = add_probe(plan, run, probe_spec(plan, data, "encoder", probe))
        return _encoder_row(plan, data, method.spelled, run, file)
    return Row(
        dataset=data.name,
        method=method.spelled,
        run=run,
        file=f"scores-{add_ranking(plan, run, data, split)}.csv",
        seeds=plan.settings.seeds[:max_seeds],
        slots=spec.slots_shown,
        beta=options.get("beta"),
        negatives=options.get("negatives"),
        policy=data.policy,
    )


def plan_frozen_row(
    plan: Plan, data: Dataset, load: CustomFunction, weights: Path | None, probe: ProbeName
) -> Row:
    """Adds the jobs that probe the encoder which `load` returns."""
    given = {"frozen": load, "file": plan.graph.user_file(weights) if weights else None}
    spec = probe_spec(plan, data, "frozen", probe).model_copy(update=given)
    return _untrained_row(plan, data, load.name, spec)


def _untrained_row(plan: Plan, data: Dataset, method: str, spec: ProbeSpec) -> Row:
    run = plan.graph.name(f"{data.label}-{method}", "probe", spec)
    return _encoder_row(plan, data, method, run, add_probe(plan, run, spec))


def _supervised_row(plan: Plan, data: Dataset) -> Row:
    if data.name in plan.settings.entries:
        raise ContrastlabError(f"the supervised baseline needs a game, and {data.name} is not one")
    settings, graph, step = plan.settings.bvsdim, plan.graph, "train_supervised"
    spec = SupervisedSpec(
        splits=data.splits["test"],
        channels=settings.network.channels,
        training=settings.supervised.applied_to(settings.probe),
        arithmetic=plan.settings.arithmetic,
    )
    run, inputs = graph.name(f"{data.label}-supervised", step, spec), split_files(plan, spec.splits)
    memory, predictions = data_mb(plan, spec.splits), []
    for variable in (one.name for one in graph.specs[spec.splits].variables):
        output = run_file(run, f"{variable}/predictions.npz")
        options = {"variable": variable, **plan.training_options(memory + ENCODER_STEP_MB)}
        plan.add_training(Job(step, step, output, spec, inputs, options, memory_mb=memory))
        predictions.append(output)
    file, needed = f"{graph.name('probe', 'score_supervised')}.csv", {"predictions": predictions}
    graph.add(Job("score", "score_supervised", run_file(run, file), inputs={**inputs, **needed}))
    return _encoder_row(plan, data, "supervised", run, file)


def _encoder_row(plan: Plan, data: Dataset, method: str, run: str, file: str) -> Row:
    seeds, skip = plan.settings.bvsdim.seeds, data.frame_skip
    return Row(dataset=data.name, method=method, run=run, file=file, seeds=seeds, frame_skip=skip)
