"""Plans the training of any method."""

import math
from operator import attrgetter
from typing import Any

from contrastlab.config.methods import Method, method_named
from contrastlab.config.schema import Settings
from contrastlab.config.sections import NCEUpdates
from contrastlab.jobs.datasets import Dataset
from contrastlab.jobs.episodes import data_mb, episodes_path
from contrastlab.jobs.frames import split_files
from contrastlab.jobs.graph import SEED, Job, Plan, run_file
from contrastlab.jobs.specs import RunSpec, WatchSpec
from contrastlab.jobs.stored_specs import stored_form, training_step

GPU_MB_PER_ROW = {"small": 1, "medium": 3.2, "large": 7.5}  # at 32 channels, by extractor
ENCODER_STEP_MB = 500
CPC_MB = 3  # of activations, for each channel and window of 100 frames


def run_spec(settings: Settings, data: Dataset, method: Method | str, slots: int = 0) -> RunSpec:
    """A built-in method gets its options from the settings, unless it has them already."""
    method = method_named(method) if isinstance(method, str) else method
    options = {name: attrgetter(key)(settings) for name, key in method.built_in.option_keys.items()}
    if isinstance(updates := options.get("updates"), NCEUpdates):
        options["updates"] = updates.full_atari if data.policy else updates.default
    arithmetic = settings.arithmetic
    if method.predicts and method.part == "encoder":  # the fast path fits only the built-in one
        arithmetic = arithmetic.model_copy(update={"compute": "dense"})
    return RunSpec(
        dataset=data.name,
        data=data.splits["train"],
        method=method.with_options(**options | method.options),
        training=data.training,
        arithmetic=arithmetic,
        **dict(data.network),
        slots=data.objects or slots,
        slot_size=data.slot_size,
        objects=data.objects,
        extractor=data.extractor,
    )


def label_of(data: Dataset, spec: RunSpec) -> str:
    name = spec.method.code.name if spec.method.code else spec.method.spelled
    return f"{data.label}-{name}" + f"-k{spec.slots_shown}" * spec.method.predicts


def weights_file(spec: RunSpec) -> str:
    return "model.pt" if spec.method.predicts else "encoder.pt"


def add_training(plan: Plan, data: Dataset, spec: RunSpec) -> str:
    """Adds the job that trains `spec`, and returns the name of the run."""
    settings, step, label = plan.settings, training_step(stored_form(spec)), label_of(data, spec)
    run, inputs = plan.graph.name(label, step, spec), _training_inputs(plan, data, spec)
    watch = WatchSpec(
        tensorboard=settings.tensorboard,
        checks=settings.validation_checks * ("validation" in inputs),
        episodes=data.pool,
        forgive_duplicates=data.forgive_duplicates,
    )
    options = plan.training_options(gpu_mb(plan, spec))
    options |= {"watch": watch.model_dump(), "tuning_seeds": settings.tuning.seeds}
    rule, output = (
        "train" if spec.method.predicts else "pretrain",
        run_file(run, weights_file(spec)),
    )
    job = Job(rule, step, output, spec, inputs, options, memory_mb=training_mb(plan, spec))
    plan.add_training(job, title=f"{label}, seed {SEED}")
    return run


def _training_inputs(plan: Plan, data: Dataset, spec: RunSpec) -> dict[str, str]:
    if not spec.method.predicts:
        return split_files(plan, spec.data)
    inputs, settings = {"episodes": episodes_path(spec.data)}, plan.settings
    fits = spec.extractor != "large" and not spec.method.native_frames
    if fits and spec.arithmetic.allows_fast_path and settings.device != "cuda":
        inputs["patches"] = _add_patch_index(plan, spec)
    if settings.validation_checks and "validation" in data.splits:
        inputs["validation"] = episodes_path(data.splits["validation"])
    return inputs


def _add_patch_index(plan: Plan, spec: RunSpec) -> str:
    step, memory = "index_patches", 2 * data_mb(plan, spec.data)
    output = f"results/data/{spec.data}/{plan.graph.name(f'patches-{spec.extractor}', step)}.h5"
    inputs, options = {"episodes": episodes_path(spec.data)}, {"extractor": spec.extractor}
    plan.graph.add(Job(step, step, output, None, inputs, options, memory_mb=memory))
    return output


def training_mb(plan: Plan, spec: RunSpec) -> int:
    """Estimates the MB for the frames and one training step on a CPU, which `auto` may select."""
    if not spec.method.predicts:
        windows = spec.training.batch_size * (spec.method.name == "cpc")
        return data_mb(plan, spec.data) + CPC_MB * windows * spec.channels
    dense = spec.extractor == "large" and not spec.arithmetic.allows_fast_path
    return data_mb(plan, spec.data) + math.ceil(_step_size(spec) * (11 if dense else 4))


def gpu_mb(plan: Plan, spec: RunSpec) -> int:
    if not spec.method.predicts:
        return training_mb(plan, spec) + ENCODER_STEP_MB
    return data_mb(plan, spec.data) + gpu_step_mb(spec)


def gpu_step_mb(spec: RunSpec) -> int:
    return math.ceil(_step_size(spec) * GPU_MB_PER_ROW[spec.extractor])


def _step_size(spec: RunSpec) -> float:
    """Returns the batch size that would need as much memory, at 32 channels and 3 states a row."""
    options: dict[str, Any] = spec.method.options
    rows = 5 * options.get("batch_episodes", 0) or spec.training.batch_size
    rows += options.get("negatives", 0) // 3
    return float(rows * options.get("channels", spec.channels) / 32)
