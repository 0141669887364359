"""Plans the training and ranking of world models."""

import math
from typing import Any

from contrastlab.config.custom import CustomFunction, Plugin
from contrastlab.config.methods import PLUGIN, WORLD_MODEL_METHODS
from contrastlab.config.schema import Settings
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset, add_training_and_plot, data_mb, episodes_path
from contrastlab.jobs.graph import SEED, Graph, Job, Plan, run_file
from contrastlab.jobs.outputs import Row
from contrastlab.jobs.specs import (
    ContrastiveLossSpec,
    NCESpec,
    RankingSpec,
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
    run = add_training(plan, data, spec)
    return Row(
        dataset=data.name,
        method=spec.method,
        run=run,
        file=f"scores-{add_ranking(plan, run, data, split)}.csv",
        seeds=plan.settings.seeds[:max_seeds],
        slots=spec.slots,
        beta=spec.contrast.beta if spec.contrast else None,
        negatives=spec.contrast.negatives if spec.contrast else None,
        policy=data.policy,
    )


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


def add_training(plan: Plan, data: Dataset, spec: WorldModelSpec) -> str:
    step, inputs = world_model_step(spec.method), {"episodes": episodes_path(spec.data)}
    name, on_gpu = plan.graph.name(label_of(spec), step, spec), plan.settings.device == "cuda"
    if spec.extractor != "large" and spec.arithmetic.allows_fast_path and not on_gpu:
        inputs["patches"] = _add_patch_index(plan, spec)
    output, memory = run_file(name, "model.pt"), training_mb(plan, spec)
    settings, options = plan.settings, plan.training_options(gpu_mb(plan, spec))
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
        f"{label_of(spec).rpartition('-')[0].replace('-', ', ')}, slots: {spec.slots}, seed {SEED}"
    )
    add_training_and_plot(plan, job, "plot_loss", "loss", title=title)
    return name


def _add_patch_index(plan: Plan, spec: WorldModelSpec) -> str:
    step, memory = "index_patches", 2 * data_mb(plan.graph.specs[spec.data])
    output = f"results/data/{spec.data}/{plan.graph.name(f'patches-{spec.extractor}', step)}.h5"
    inputs, options = {"episodes": episodes_path(spec.data)}, {"extractor": spec.extractor}
    plan.graph.add(Job(step, step, output, None, inputs, options, memory_mb=memory))
    return output


def add_ranking(plan: Plan, run: str, data: Dataset, split: str, **options: Any) -> str:
    spec = RankingSpec(
        data=data.splits[split],
        horizons=data.horizons,
        pool=data.pool,
        forgive_duplicates=data.forgive_duplicates,
    )
    name, inputs = plan.graph.name(split, "score", spec), {"episodes": episodes_path(spec.data)}
    if data.name in plan.settings.datasets:  # the papers' data sets keep their copies
        inputs["train"] = episodes_path(data.splits["train"])
    file = f"scores-{name}.csv"
    add_evaluation(
        plan, "score", "score", run, file, spec, inputs, **class_option(plan, run), **options
    )
    return name


def class_option(plan: Plan, run: str) -> dict[str, Any]:
    """Returns the option by which a job finds the user's classes, to load the run's model."""
    plugin = plan.graph.specs[run].plugin
    return {"custom": plugin.function.model_dump()} if plugin else {}


def add_evaluation(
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


def training_mb(plan: Plan, spec: WorldModelSpec) -> int:
    """Estimates the MB for the frames and one training step on a CPU, which `auto` may select."""
    dense = spec.extractor == "large" and not spec.arithmetic.allows_fast_path
    step = _step_rows(spec) * (11 if dense else 4) * spec.network.channels // 32
    return data_mb(plan.graph.specs[spec.data]) + step


def gpu_mb(plan: Plan, spec: WorldModelSpec) -> int:
    return data_mb(plan.graph.specs[spec.data]) + gpu_step_mb(spec)


def gpu_step_mb(spec: WorldModelSpec) -> int:
    per_row = GPU_MB_PER_ROW[spec.extractor] * spec.network.channels / 32
    return math.ceil(_step_rows(spec) * per_row)


def _step_rows(spec: WorldModelSpec) -> int:
    """Returns the batch size that would need as much memory, at three observations a row."""
    rows = spec.training.batch_size + ((spec.contrast and spec.contrast.negatives) or 0) // 3
    return rows * (5 if spec.nce else 1)  # its batch counts episodes, whose states are encoded once


def label_of(spec: WorldModelSpec) -> str:
    custom = spec.plugin.function if spec.plugin else spec.contrast and spec.contrast.custom
    return f"{spec.dataset}-{custom.name if custom else spec.method}-k{spec.slots}"
