"""Plans the frames, pretraining and probing of encoders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from contrastlab.config.custom import CustomFunction, GymSource
from contrastlab.config.games import emulated_games, ram_variables, unknown_dataset_message
from contrastlab.config.methods import BASELINES, ENCODER_METHODS, Recipe, recipe_of
from contrastlab.config.schema import Settings
from contrastlab.config.values import game_name
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import add_episodes, add_training_and_plot, data_mb, episodes_path
from contrastlab.jobs.graph import SEED, Job, Plan, run_file
from contrastlab.jobs.outputs import Row
from contrastlab.jobs.specs import (
    DEFAULT_FRAME_SKIP,
    EncoderSpec,
    FramesSpec,
    GymFramesSpec,
    ImportedFramesSpec,
    ProbeSpec,
    Purpose,
    SplittingSpec,
    SupervisedSpec,
    ViewSampleSpec,
    WatchSpec,
)
from contrastlab.jobs.steps import encoder_step

SPLIT_PERCENTS = {
    "pretraining": {"train": 80, "validation": 20},
    "probing": {"train": 70, "validation": 10, "test": 20},
}
PROBE_MB = 500
STEP_MB = 500  # on a GPU
CPC_MB = 3  # of activations, for each channel and window of 100 frames


def frame_source(settings: Settings, given: str) -> str:
    """Returns the standard name of a custom data set, or of any game."""
    known = [*settings.datasets, *emulated_games()]
    if (name := given if given in settings.datasets else game_name(given)) not in known:
        raise ContrastlabError(unknown_dataset_message(given, known))
    return name


def frames_spec(plan: Plan, source: str, skip: int, purpose: Purpose) -> FramesSpec:
    data, custom = plan.settings.bvsdim.data, plan.settings.datasets.get(source)
    common: dict[str, Any] = {"game": source, "purpose": purpose, "seed": data.seed}
    steps = getattr(data.steps, purpose)
    if custom is None:
        return FramesSpec(**common, frame_skip=skip, steps=steps, emulators=data.emulators)
    common |= {"frame_skip": 1, "emulators": 1}
    if custom.gym:
        return GymFramesSpec(**common, steps=steps, world=GymSource.of(custom.gym, custom.options))
    return ImportedFramesSpec(
        **common,
        steps=0,
        file=plan.graph.user_file(custom.file),
        reading=plan.graph.reading_of(custom, custom.file),
        own_split=plan.graph.may_be_split(custom.file),
        test=plan.graph.user_file(custom.test) if custom.test and purpose == "probing" else None,
    )


def encoder_spec(settings: Settings, recipe: Recipe, splits: str = "") -> EncoderSpec:
    """Returns the spec of a pretraining. Outside the workflow, the splits have no name."""
    return EncoderSpec(
        splits=splits,
        recipe=recipe,
        channels=settings.bvsdim.network.channels,
        training=settings.bvsdim.training,
        arithmetic=settings.arithmetic,
    )


def plan_encoder_row(
    plan: Plan,
    source: str,
    method: str,
    skip: int = DEFAULT_FRAME_SKIP,
    recipe: Recipe | None = None,
    standardised: bool = False,
) -> Row:
    """Adds the jobs that train and probe `method` on a game or data set, and returns its row.

    A custom method has a `recipe`, and `method` is then only its label.
    """
    settings, graph = plan.settings.bvsdim, plan.graph
    label, channels = f"{_label(plan, source, skip)}-{method}", settings.network.channels
    baseline = method if method in BASELINES and not recipe else None
    builtin = method if not recipe else recipe.plugin and recipe.plugin.base
    if source in plan.settings.datasets and builtin:
        _check_custom_data(plan.settings, source, builtin)
    probing, inputs = _add_splits(plan, source, skip, "probing")

    if baseline == "supervised":
        run, name = _add_supervised(plan, label, probing, inputs)
    else:
        spec = ProbeSpec(
            splits=probing,
            features=cast(Any, baseline or "encoder"),
            channels=channels if baseline == "random_cnn" else None,
            training=None if baseline == "majority" else settings.probe,
            standardised=standardised and baseline != "majority",
        )
        if baseline:
            run = graph.name(label, "probe", spec)
        else:
            run = _add_pretraining(plan, label, source, skip, recipe or recipe_of(method))
            inputs["encoder"] = run_file(run, "encoder.pt")
        name = _add_probe(plan, run, spec, inputs)
    return Row(
        dataset=source,
        method=method,
        run=run,
        file=f"{name}.csv",
        seeds=settings.seeds,
        frame_skip=skip,
    )


def plan_frozen_row(
    plan: Plan, source: str, load: CustomFunction, weights: Path | None, standardised: bool
) -> Row:
    """Adds the jobs that probe the encoder which `load` returns, and returns its row."""
    settings, skip = plan.settings.bvsdim, DEFAULT_FRAME_SKIP
    probing, inputs = _add_splits(plan, source, skip, "probing")
    spec = ProbeSpec(
        splits=probing,
        features="frozen",
        channels=None,
        training=settings.probe,
        frozen=load,
        file=plan.graph.user_file(weights) if weights else None,
        standardised=standardised,
    )
    run = plan.graph.name(f"{_label(plan, source, skip)}-{load.name}", "probe", spec)
    file = f"{_add_probe(plan, run, spec, inputs)}.csv"
    return Row(dataset=source, method=load.name, run=run, file=file, seeds=settings.seeds)


def add_view_sample(plan: Plan, game: str, methods: Sequence[str]) -> str:
    """Adds a job that samples each method's views, and returns its output."""
    splits, inputs = _add_splits(plan, game, DEFAULT_FRAME_SKIP, "pretraining")
    spec = ViewSampleSpec(game=game, splits=splits, recipes={m: recipe_of(m) for m in methods})
    name = plan.graph.name("views", "sample_views", spec)
    output, memory = f"{inputs['splits'].rpartition('/')[0]}/{name}.npz", _frames_mb(plan, splits)
    plan.graph.add(Job("sample_views", "sample_views", output, spec, inputs, memory_mb=memory))
    return output


def _add_splits(plan: Plan, source: str, skip: int, purpose: Purpose) -> tuple[str, dict[str, str]]:
    """Returns the name of the splits, and the files of the episodes and of the splits."""
    settings, probing = plan.settings.bvsdim, purpose == "probing"

    def added(purpose: Purpose) -> str:
        frames = frames_spec(plan, source, skip, purpose)
        return add_episodes(plan, f"{_label(plan, source, skip)}-{purpose}", frames)

    data, custom = added(purpose), plan.settings.datasets.get(source)
    key, section = (
        ("data", settings.data)
        if skip == DEFAULT_FRAME_SKIP
        else ("table1.frameskip", settings.table1.frameskip)
    )
    spec = SplittingSpec(
        data=data,
        percents=SPLIT_PERCENTS[purpose],
        min_frames=1 if custom else section.min_frames,
        seed=settings.data.seed,
        variables=ram_variables(source) if probing and not custom else (),
        min_entropy=settings.data.min_entropy if probing else None,
    )
    name, inputs = plan.graph.name("splits", "divide", spec), {"episodes": episodes_path(data)}
    output, options = f"results/data/{data}/{name}.json", {"setting": f"bvsdim.{key}.min_frames"}
    read = dict(inputs)
    # Random play in a small environment meets every frame, as it does in the papers' games.
    if probing and custom and not custom.gym:
        read["pretraining"] = episodes_path(added("pretraining"))
    plan.graph.add(Job("split", "divide", output, spec, read, options, memory_mb=PROBE_MB))
    return name, inputs | {"splits": output}


def _add_probe(plan: Plan, run: str, spec: ProbeSpec, inputs: dict[str, str]) -> str:
    name = plan.graph.name("probe", "probe", spec)
    rule, options = "probe", plan.training_options(PROBE_MB, always_float32=True)
    if spec.features == "majority":  # which only counts labels
        rule, options = "score", {"seed": SEED, "device": "cpu"}
    trained = plan.graph.specs[run]
    if isinstance(trained, EncoderSpec) and (plugin := trained.recipe.plugin) and plugin.function:
        options["custom"] = plugin.function.model_dump()
    output = run_file(run, f"{name}.csv")
    plan.graph.add(Job(rule, "probe", output, spec, inputs, options, memory_mb=PROBE_MB))
    return name


def _add_pretraining(plan: Plan, label: str, source: str, skip: int, recipe: Recipe) -> str:
    step = encoder_step(recipe.method)
    splits, inputs = _add_splits(plan, source, skip, "pretraining")
    spec = encoder_spec(plan.settings, recipe, splits)
    run = plan.graph.name(label, step, spec)
    output, memory = run_file(run, "encoder.pt"), _frames_mb(plan, splits)
    if "cpc" in (recipe.method, recipe.plugin and recipe.plugin.base):
        memory += CPC_MB * spec.training.batch_size * spec.channels
    watch = WatchSpec(tensorboard=plan.settings.tensorboard).model_dump()
    options = plan.training_options(memory + STEP_MB) | {"watch": watch}
    job = Job("pretrain", step, output, spec, inputs, options, memory_mb=memory)
    add_training_and_plot(plan, job, "plot_loss", "loss", title=f"{run}, seed {SEED}")
    return run


def _add_supervised(plan: Plan, label: str, splits: str, inputs: dict[str, str]) -> tuple[str, str]:
    """Returns the name of the run, and that of its scores."""
    settings, graph, step = plan.settings.bvsdim, plan.graph, "train_supervised"
    spec = SupervisedSpec(
        splits=splits,
        channels=settings.network.channels,
        training=settings.supervised.applied_to(settings.probe),
        arithmetic=plan.settings.arithmetic,
    )
    run, name = graph.name(label, step, spec), graph.name("probe", "score_supervised")
    memory, predictions = _frames_mb(plan, splits), []
    for variable in (one.name for one in graph.specs[splits].variables):
        output = run_file(run, f"{variable}/predictions.npz")
        options = {"variable": variable, **plan.training_options(memory + STEP_MB)}
        graph.add(Job(step, step, output, spec, inputs, options, memory_mb=memory))
        predictions.append(output)
    output, needed = run_file(run, f"{name}.csv"), {**inputs, "predictions": predictions}
    graph.add(Job("score", "score_supervised", output, inputs=needed))
    return run, name


def _check_custom_data(settings: Settings, name: str, method: str) -> None:
    if method == "supervised":
        raise ContrastlabError(f"the supervised baseline needs a game, and {name} is not one")
    ordered = method not in BASELINES and ENCODER_METHODS[recipe_of(method).method].needs_time_order
    if ordered and settings.datasets[name].images:
        raise ContrastlabError(f"{method} needs frames in time order, and {name} has images")


def _label(plan: Plan, source: str, skip: int) -> str:
    return source if source in plan.settings.datasets else f"{source}_skip{skip}"


def _frames_mb(plan: Plan, splits: str) -> int:
    return data_mb(plan.graph.specs[plan.graph.specs[splits].data])
