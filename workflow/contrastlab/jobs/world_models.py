"""Plans the training, ranking, tuning and probing of world models."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from contrastlab.config.custom import CustomFunction, Plugin
from contrastlab.config.games import grid_variables, ram_variables
from contrastlab.config.methods import PLUGIN, WORLD_MODEL_METHODS
from contrastlab.config.schema import Settings
from contrastlab.config.sections import HORIZONS
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset, add_training_and_plot, data_mb, episodes_path
from contrastlab.jobs.graph import SEED, Graph, Job, Plan, run_file
from contrastlab.jobs.outputs import Row
from contrastlab.jobs.specs import (
    ArraysSpec,
    Candidate,
    CodeProbeSpec,
    ContrastiveLossSpec,
    DecoderSpec,
    FullAtariSpec,
    GridSpec,
    NCESpec,
    PlanningSpec,
    RankingSpec,
    ShortAtariSpec,
    TuningSpec,
    WatchSpec,
    WorldModelSpec,
)
from contrastlab.jobs.steps import world_model_step

EVALUATION_MB = 500
GPU_MB_PER_ROW = {"small": 1, "medium": 3.2, "large": 7.5}  # at 32 channels, by extractor


def world_model_spec(
    settings: Settings,
    data: Dataset,
    method: str,
    slots: int,
    beta: float | None = None,
    negatives: int | None = None,
    custom: CustomFunction | None = None,
) -> WorldModelSpec:
    contrast = None
    if sampler := WORLD_MODEL_METHODS[method].sampler:
        beta = settings.cswm.beta if beta is None else beta
        contrast = ContrastiveLossSpec(
            sampler=sampler,
            beta=beta if sampler == "episodic" else None,
            negatives=negatives if sampler == "many" else None,
            custom=custom,
            margin=settings.cswm.margin,
            sigma=settings.cswm.sigma,
        )
    spec = WorldModelSpec(
        dataset=data.name,
        data=data.splits["train"],
        method=method,
        extractor=data.extractor,
        slots=slots,
        slot_size=data.slot_size,
        network=data.network,
        refiner=None,
        contrast=contrast,
        training=data.training,
        arithmetic=settings.arithmetic,
    )
    return spec.model_copy(update=_settings_of_method(settings, data, method, slots))


def _settings_of_method(
    settings: Settings, data: Dataset, method: str, slots: int
) -> dict[str, Any]:
    """Returns the fields of the spec in which a method departs from C-SWM."""
    match method:
        case "world_model_ae":
            return {"slot_size": settings.world_model_ae.code_size}
        case "srn":
            return {"refiner": settings.set_refiner}
        case "cswm_no_edges":
            return {"edges": False}
        case "cswm_no_slots":
            return {"slots": 1, "slot_size": slots * data.slot_size}
        case "cswm_nce":
            nce = settings.cswm_nce
            updates = nce.updates.full_atari if data.policy else nce.updates.default
            training = {
                "epochs": 1,
                "batch_size": nce.batch_episodes,
                "learning_rate": nce.learning_rate,
            }
            return {
                "slot_size": nce.slot_size,
                "network": nce.network,
                "training": data.training.model_copy(update=training),
                "nce": NCESpec(
                    loss=nce.loss, updates=updates, optimizer=nce.optimizer, schedule=nce.schedule
                ),
            }
    return {}


def plugin_spec(settings: Settings, data: Dataset, plugin: Plugin, slots: int) -> WorldModelSpec:
    """Returns the spec of the plugin's base, if it has one, with the plugin in it."""
    spec = world_model_spec(settings, data, plugin.base or PLUGIN, slots)
    changes: dict[str, Any] = {"method": PLUGIN, "plugin": plugin}
    if plugin.kind == "encoder":  # the fast path fits only the built-in encoder
        changes["arithmetic"] = spec.arithmetic.model_copy(update={"compute": "dense"})
    return spec.model_copy(update=changes)


def plan_world_model_row(
    plan: Plan,
    data: Dataset,
    spec: WorldModelSpec,
    max_seeds: int | None = None,
    split: str = "test",
) -> Row:
    """Adds the jobs that train and rank `spec`. The returned row has up to `max_seeds` seeds."""
    run = _add_training(plan, data, spec)
    return Row(
        dataset=data.name,
        method=spec.method,
        run=run,
        file=f"scores-{_add_ranking(plan, run, data, split)}.csv",
        seeds=plan.settings.seeds[:max_seeds],
        slots=spec.slots,
        beta=spec.contrast.beta if spec.contrast else None,
        negatives=spec.contrast.negatives if spec.contrast else None,
        policy=data.policy,
    )


def plan_tuned_row(
    plan: Plan,
    data: Dataset,
    spec: WorldModelSpec,
    batch_sizes: Sequence[int],
    rates: Sequence[float],
    max_seeds: int | None = None,
) -> Row:
    """Like `plan_world_model_row`, with the batch size and learning rate tuned on validation."""
    candidates, scores, seeds = [], [], plan.settings.tuning.seeds
    for size, rate in product(sorted(batch_sizes), sorted(rates)):
        run = _add_training(plan, data, spec.with_hyperparameters(size, rate))
        _add_ranking(plan, run, data, "test")
        scoring = _add_ranking(plan, run, data, "validation", for_tuning=True)
        candidates.append(Candidate(batch_size=size, learning_rate=rate, run=run))
        scores += [f"results/runs/{run}/seed{seed}/scores-{scoring}.csv" for seed in seeds]
    tuning = TuningSpec(candidates=tuple(candidates), scoring=scoring, seeds=seeds)
    name = plan.graph.name(_label(spec), "tune", tuning)
    plan.graph.add(Job("tune", "tune", choice_path(name), tuning, {"scores": scores}))
    return plan_world_model_row(plan, data, spec, max_seeds).model_copy(
        update={"run": None, "tuning": name}
    )


def choice_path(tuning: str) -> str:
    return f"results/tunings/{tuning}/choice.json"


def with_choice(graph: Graph, row: Row, choice: tuple[int, float]) -> Row:
    """Returns a tuned row with the run of the chosen batch size and learning rate."""
    for candidate in graph.specs[str(row.tuning)].candidates:
        if (candidate.batch_size, candidate.learning_rate) == choice:
            return row.model_copy(update=candidate.model_dump())
    raise ContrastlabError(f"{row.tuning}/choice.json matches no candidate: delete that file")


def check_pools(graph: Graph, row: Row) -> None:
    """Raises unless the row's evaluation episodes divide evenly into ranking pools."""
    names = [row.file.removeprefix("scores-").removesuffix(".csv")]
    names += [graph.specs[row.tuning].scoring] if row.tuning else []
    for ranking in (graph.specs[name] for name in names if row.file.startswith("scores-")):
        split = graph.specs[ranking.data]
        if split.episodes % ranking.pool:
            raise ContrastlabError(
                f"the {split.episodes} {split.split} episodes of {split.dataset} must be a "
                f"multiple of ranking.pool ({ranking.pool})"
            )


def with_probe(plan: Plan, row: Row) -> Row:
    """Returns the row with a linear probe of its codes."""
    specs, run = plan.graph.specs, str(row.run)
    train, test = specs[run].data, specs[row.file.removeprefix("scores-").removesuffix(".csv")].data
    variables = grid_variables()
    if isinstance(specs[train], FullAtariSpec | ShortAtariSpec):
        variables = ram_variables(specs[train].game)
    spec = CodeProbeSpec(train=train, test=test, variables=variables, settings=plan.settings.probes)
    file = f"{plan.graph.name('codes', 'probe_codes', spec)}.csv"
    inputs = {"train": episodes_path(train), "test": episodes_path(test)}
    _add_evaluation(plan, "score", "probe_codes", run, file, spec, inputs, seed=SEED)
    return row.model_copy(update={"probe_file": file})


def planning_spec(plan: Plan, data: Dataset) -> PlanningSpec:
    if not isinstance(grid := plan.graph.specs[data.splits["test"]], GridSpec):
        raise ContrastlabError(f"planning needs a grid world, and {data.name} is not one")
    return PlanningSpec(
        world=grid.world,
        immovable=grid.immovable,
        horizons=HORIZONS,
        **dict(plan.settings.planning),
    )


def with_planning(plan: Plan, row: Row, data: Dataset) -> Row:
    """Returns the row of a model of a grid world, with its planning success."""
    spec = planning_spec(plan, data)
    file = f"{plan.graph.name('planning', 'plan', spec)}.csv"
    _add_evaluation(
        plan, "score", "plan", str(row.run), file, spec, {}, **_classes(plan, str(row.run))
    )
    return row.model_copy(update={"planning_file": file})


def with_latents(plan: Plan, row: Row, data: Dataset) -> Row:
    """Returns the row with the model's codes of test states in place of its scores."""
    test = data.splits["test"]
    file = f"{plan.graph.name('latents', 'embed', ArraysSpec(data=test, decoder=None))}.npz"
    _add_evaluation(
        plan, "embed", "embed", str(row.run), file, None, {"episodes": episodes_path(test)}
    )
    return row.model_copy(update={"file": file})


def with_decoded(plan: Plan, row: Row, data: Dataset, spec: DecoderSpec) -> Row:
    """Returns the row with the model's decoded predictions in place of its scores."""
    step, run, test = "train_decoder", str(row.run), data.splits["test"]
    name = plan.graph.name("decoder", step, spec)
    decoder, memory = run_file(run, f"{name}/decoder.pt"), _training_mb(plan, plan.graph.specs[run])
    inputs = {"model": run_file(run, "model.pt"), "episodes": episodes_path(data.splits["train"])}
    options = plan.training_options(_gpu_mb(plan, plan.graph.specs[run]))
    plan.graph.add(Job(step, step, decoder, spec, inputs, options, memory_mb=memory))
    file = f"{plan.graph.name('decoded', 'decode', ArraysSpec(data=test, decoder=name))}.npz"
    inputs = {"decoder": decoder, "episodes": episodes_path(test)}
    _add_evaluation(plan, "embed", "decode", run, file, None, inputs)
    return row.model_copy(update={"file": file})


def _add_training(plan: Plan, data: Dataset, spec: WorldModelSpec) -> str:
    step, inputs = world_model_step(spec.method), {"episodes": episodes_path(spec.data)}
    name, on_gpu = plan.graph.name(_label(spec), step, spec), plan.settings.device == "cuda"
    if spec.extractor != "large" and spec.arithmetic.allows_fast_path and not on_gpu:
        inputs["patches"] = _add_patch_index(plan, spec)
    output, memory = run_file(name, "model.pt"), _training_mb(plan, spec)
    settings, options = plan.settings, plan.training_options(_gpu_mb(plan, spec))
    watch = WatchSpec(
        tensorboard=settings.tensorboard,
        checks=settings.validation_checks,
        episodes=settings.ranking.pool,
        forgive_duplicates=data.forgive_duplicates,
    )
    if watch.checks and "validation" in data.splits:
        inputs["validation"] = episodes_path(data.splits["validation"])
    options |= {"watch": watch.model_dump(), "tuning_seeds": settings.tuning.seeds}
    job = Job("train", step, output, spec, inputs, options, memory_mb=memory)
    title = (
        f"{_label(spec).rpartition('-')[0].replace('-', ', ')}, slots: {spec.slots}, seed {SEED}"
    )
    add_training_and_plot(plan, job, "plot_loss", "loss", title=title)
    return name


def _add_patch_index(plan: Plan, spec: WorldModelSpec) -> str:
    step, memory = "index_patches", 2 * data_mb(plan.graph.specs[spec.data])
    output = f"results/data/{spec.data}/{plan.graph.name(f'patches-{spec.extractor}', step)}.h5"
    inputs, options = {"episodes": episodes_path(spec.data)}, {"extractor": spec.extractor}
    plan.graph.add(Job(step, step, output, None, inputs, options, memory_mb=memory))
    return output


def _add_ranking(plan: Plan, run: str, data: Dataset, split: str, **options: Any) -> str:
    spec = RankingSpec(
        data=data.splits[split],
        horizons=data.horizons,
        pool=data.pool,
        forgive_duplicates=data.forgive_duplicates,
    )
    name, inputs = plan.graph.name(split, "score", spec), {"episodes": episodes_path(spec.data)}
    file = f"scores-{name}.csv"
    _add_evaluation(
        plan, "score", "score", run, file, spec, inputs, **_classes(plan, run), **options
    )
    return name


def _classes(plan: Plan, run: str) -> dict[str, Any]:
    """Returns the option by which a job finds the user's classes, to load the run's model."""
    plugin = plan.graph.specs[run].plugin
    return {"custom": plugin.function.model_dump()} if plugin else {}


def _add_evaluation(
    plan: Plan,
    rule: str,
    step: str,
    run: str,
    file: str,
    spec: Any,
    inputs: dict[str, str],
    **options: Any,
) -> None:
    """Adds an evaluation job. It uses one CPU thread, so that its scores are deterministic."""
    inputs, options = {"model": run_file(run, "model.pt"), **inputs}, {"device": "cpu", **options}
    plan.graph.add(
        Job(rule, step, run_file(run, file), spec, inputs, options, memory_mb=EVALUATION_MB)
    )


def _training_mb(plan: Plan, spec: WorldModelSpec) -> int:
    """Estimates the MB for the frames and one training step on a CPU, which `auto` may select."""
    dense = spec.extractor == "large" and not spec.arithmetic.allows_fast_path
    step = _step_rows(spec) * (11 if dense else 4) * spec.network.channels // 32
    return data_mb(plan.graph.specs[spec.data]) + step


def _gpu_mb(plan: Plan, spec: WorldModelSpec) -> int:
    return data_mb(plan.graph.specs[spec.data]) + gpu_step_mb(spec)


def gpu_step_mb(spec: WorldModelSpec) -> int:
    per_row = GPU_MB_PER_ROW[spec.extractor] * spec.network.channels / 32
    return math.ceil(_step_rows(spec) * per_row)


def _step_rows(spec: WorldModelSpec) -> int:
    """Returns the batch size that would need as much memory, at three observations a row."""
    rows = spec.training.batch_size + ((spec.contrast and spec.contrast.negatives) or 0) // 3
    return rows * (5 if spec.nce else 1)  # its batch counts episodes, whose states are encoded once


def _label(spec: WorldModelSpec) -> str:
    custom = spec.plugin.function if spec.plugin else spec.contrast and spec.contrast.custom
    return f"{spec.dataset}-{custom.name if custom else spec.method}-k{spec.slots}"
