"""Plans what a world model is used for besides ranking: probes, planning, codes and decoding."""

from contrastlab.config.games import grid_variables, ram_variables
from contrastlab.config.sections import HORIZONS
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset, episodes_path
from contrastlab.jobs.graph import SEED, Job, Plan, run_file
from contrastlab.jobs.outputs import Row
from contrastlab.jobs.specs import (
    ArraysSpec,
    CodeProbeSpec,
    DecoderSpec,
    FullAtariSpec,
    GridSpec,
    PlanningSpec,
    ShortAtariSpec,
)
from contrastlab.jobs.world_models import add_evaluation, class_option, gpu_mb, training_mb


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
    add_evaluation(plan, "score", "probe_codes", run, file, spec, inputs, seed=SEED)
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
    add_evaluation(
        plan, "score", "plan", str(row.run), file, spec, {}, **class_option(plan, str(row.run))
    )
    return row.model_copy(update={"planning_file": file})


def with_latents(plan: Plan, row: Row, data: Dataset) -> Row:
    """Returns the row with the model's codes of test states in place of its scores."""
    test = data.splits["test"]
    file = f"{plan.graph.name('latents', 'embed', ArraysSpec(data=test, decoder=None))}.npz"
    add_evaluation(
        plan, "embed", "embed", str(row.run), file, None, {"episodes": episodes_path(test)}
    )
    return row.model_copy(update={"file": file})


def with_decoded(plan: Plan, row: Row, data: Dataset, spec: DecoderSpec) -> Row:
    """Returns the row with the model's decoded predictions in place of its scores."""
    step, run, test = "train_decoder", str(row.run), data.splits["test"]
    name = plan.graph.name("decoder", step, spec)
    decoder, memory = run_file(run, f"{name}/decoder.pt"), training_mb(plan, plan.graph.specs[run])
    inputs = {"model": run_file(run, "model.pt"), "episodes": episodes_path(data.splits["train"])}
    options = plan.training_options(gpu_mb(plan, plan.graph.specs[run]))
    plan.graph.add(Job(step, step, decoder, spec, inputs, options, memory_mb=memory))
    file = f"{plan.graph.name('decoded', 'decode', ArraysSpec(data=test, decoder=name))}.npz"
    inputs = {"decoder": decoder, "episodes": episodes_path(test)}
    add_evaluation(plan, "embed", "decode", run, file, None, inputs)
    return row.model_copy(update={"file": file})
