"""Plans what a model is used for: its scores, and the arrays that figures draw."""

from typing import Any, Literal

from contrastlab.config.custom import CustomFunction
from contrastlab.config.games import Variable, grid_variables, ram_variables
from contrastlab.config.sections import ProbeName
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset
from contrastlab.jobs.episodes import data_mb, episodes_path
from contrastlab.jobs.frames import split_files
from contrastlab.jobs.graph import SEED, Graph, Job, Plan, run_file
from contrastlab.jobs.outputs import Row
from contrastlab.jobs.runs import gpu_mb, training_mb, weights_file
from contrastlab.jobs.specs import (
    ArraysSpec,
    CodeProbeSpec,
    DecoderSpec,
    FullAtariSpec,
    GoalSpec,
    GridSpec,
    GymSpec,
    MeasureSpec,
    PlanningSpec,
    ProbeSpec,
    RankingSpec,
    RunSpec,
    ShortAtariSpec,
)

EVALUATION_MB = 500


def add_evaluation(
    plan: Plan,
    rule: str,
    step: str,
    run: str,
    file: str,
    spec: Any,
    inputs: dict[str, str],
    memory_mb: int = 0,
    **options: Any,
) -> str:
    """Adds a job on a run's model, and returns `file`. One CPU thread keeps it deterministic."""
    memory = EVALUATION_MB + memory_mb
    if isinstance(trained := plan.graph.specs[run], RunSpec):
        inputs = {"model": run_file(run, weights_file(trained)), **inputs}
        if trained.method.code:  # whose file defines the model's classes
            options["custom"] = trained.method.code.model_dump()
    options = {"device": "cpu", **options}
    plan.graph.add(Job(rule, step, run_file(run, file), spec, inputs, options, memory_mb=memory))
    return file


def add_ranking(plan: Plan, run: str, data: Dataset, split: str, **options: Any) -> str:
    """Returns the name of the ranking, which all runs that are ranked alike share."""
    spec = RankingSpec(
        data=data.splits[split],
        horizons=data.horizons,
        pool=data.pool,
        forgive_duplicates=data.forgive_duplicates,
    )
    name, inputs = plan.graph.name(split, "score", spec), {"episodes": episodes_path(spec.data)}
    if data.name in plan.settings.entries:  # the papers' data sets keep their copies
        inputs["train"] = episodes_path(data.splits["train"])
    file = f"scores-{name}.csv"
    add_evaluation(plan, "score", "score", run, file, spec, inputs, **options)
    return name


def check_rankings(graph: Graph, row: Row) -> None:
    """Raises unless the row's episodes divide evenly into pools, and are long enough."""
    names = [row.file.removeprefix("scores-").removesuffix(".csv")]
    names += [graph.specs[row.tuning].scoring] if row.tuning else []
    for ranking in (graph.specs[name] for name in names if row.file.startswith("scores-")):
        split = graph.specs[ranking.data]
        if split.episodes % ranking.pool:
            raise ContrastlabError(
                f"the {split.episodes} {split.split} episodes of {split.dataset} must be a "
                f"multiple of ranking.pool ({ranking.pool})"
            )
        if split.steps < max(ranking.horizons):
            raise ContrastlabError(
                f"the {split.split} episodes of {split.dataset} have {split.steps} steps, and "
                f"ranking.horizons go to {max(ranking.horizons)}: raise its `steps`"
            )


def probe_spec(
    plan: Plan,
    data: Dataset,
    features: Literal["encoder", "random_cnn", "majority", "frozen"],
    probe: ProbeName,
) -> ProbeSpec:
    return ProbeSpec(
        splits=data.splits["test"],
        features=features,
        channels=data.network.channels if features == "random_cnn" else None,
        training=None if features == "majority" else plan.settings.bvsdim.probe,
        standardised=probe == "standardised",
        whitened=probe == "whitened",
    )


def add_probe(plan: Plan, run: str, spec: ProbeSpec) -> str:
    """Adds the job that probes an encoder, and returns its file."""
    rule, options = "probe", plan.training_options(EVALUATION_MB, always_float32=True)
    if spec.features == "majority":  # which only counts labels
        rule, options = "score", {"seed": SEED}
    file, inputs = f"{plan.graph.name('probe', 'probe', spec)}.csv", split_files(plan, spec.splits)
    return add_evaluation(plan, rule, "probe", run, file, spec, inputs, **options)


def with_score(plan: Plan, row: Row, data: Dataset, score: str | CustomFunction) -> Row:
    """Returns the row with one more score, unless it has that, or has no model to score."""
    trained = plan.graph.specs[run := str(row.run)]
    predicts = isinstance(trained, RunSpec) and trained.method.predicts
    if score in ("ranking", "planning") and not predicts:
        raise ContrastlabError(f"{score} is only for world models")
    has_model = (
        isinstance(trained, RunSpec) or getattr(trained, "features", "majority") != "majority"
    )
    if score == ("ranking" if predicts else "probe") or not has_model:
        return row
    if score == "probe":
        file = _add_code_probe(plan, run, data)
    elif score == "planning":
        spec = planning_spec(plan, data)
        label, step = ("goals", "reach_goals") if type(spec) is GoalSpec else ("planning", "plan")
        file = f"{plan.graph.name(label, step, spec)}.csv"
        add_evaluation(plan, "score", step, run, file, spec, {})
    else:
        file = _add_measure(plan, run, data, score)
    return row.model_copy(update={"more_files": (*row.more_files, file)})


def _add_code_probe(plan: Plan, run: str, data: Dataset) -> str:
    train, test = data.splits["train"], data.splits["test"]
    source = plan.graph.specs[train]
    variables: tuple[Variable, ...] = grid_variables() if isinstance(source, GridSpec) else ()
    if isinstance(source, FullAtariSpec | ShortAtariSpec):
        variables = ram_variables(source.game)
    fewest, settings = (
        data.pool if data.name in plan.settings.entries else None,
        plan.settings.probes,
    )
    spec = CodeProbeSpec(
        train=train, test=test, variables=variables, settings=settings, fewest=fewest
    )
    file = f"{plan.graph.name('codes', 'probe_codes', spec)}.csv"
    inputs = {"train": episodes_path(train), "test": episodes_path(test)}
    return add_evaluation(plan, "score", "probe_codes", run, file, spec, inputs, seed=SEED)


def _add_measure(plan: Plan, run: str, data: Dataset, score: str | CustomFunction) -> str:
    """Adds a job that calls a score's function."""
    train, test, trained = data.splits["train"], data.splits["test"], plan.graph.specs[run]
    options: dict[str, Any] = {"seed": SEED, "memory_mb": 2 * data_mb(plan, test)}
    if data.frame_skip:
        spec, inputs = MeasureSpec(score=score, train=test, test=test), split_files(plan, test)
        if seen := plan.graph[inputs["splits"]].needs("pretraining"):
            [inputs["pretraining"]] = seen
        options |= {"untrained": trained.model_dump()} if isinstance(trained, ProbeSpec) else {}
    else:
        fewest = data.pool if data.name in plan.settings.entries else None
        spec = MeasureSpec(score=score, train=train, test=test, fewest=fewest)
        inputs = {"episodes": episodes_path(test), "train": episodes_path(train)}
        options["memory_mb"] += data_mb(plan, train)
    name, step = (score, f"measure/{score}") if isinstance(score, str) else (score.name, "measure")
    file = f"{plan.graph.name(f'measure-{name}', step, spec)}.csv"
    return add_evaluation(plan, "score", step, run, file, spec, inputs, **options)


def planning_spec(plan: Plan, data: Dataset) -> PlanningSpec | GoalSpec:
    settings, test = plan.settings, plan.graph.specs[data.splits["test"]]
    if isinstance(test, GridSpec):
        world = test.model_dump(include={"world", "immovable"})
        return PlanningSpec(**world, horizons=data.horizons, **dict(settings.planning))
    spec = GoalSpec(dataset=data.name, settings=settings.cem, seed=settings.planning.seed)
    if not isinstance(test, GymSpec):
        return spec
    entry = settings.entries[data.name]
    success = entry.success and CustomFunction.at(entry.success, {}, ("now", "goal"))
    own = {"world": test.world, "warmup": test.warmup, "size": test.size}
    return spec.model_copy(update=own | {"radius": entry.goal_radius, "success": success})


def require_environment(spec: object) -> None:
    if isinstance(spec, GoalSpec) and not spec.world:
        raise ContrastlabError(
            f"planning needs a grid world or a `gym` environment to act in, and {spec.dataset} is "
            "neither"
        )


def with_latents(plan: Plan, row: Row, data: Dataset) -> Row:
    """Returns the row with the model's codes of test states in place of its scores."""
    test = data.splits["test"]
    file = f"{plan.graph.name('latents', 'embed', ArraysSpec(data=test, decoder=None))}.npz"
    inputs = {"episodes": episodes_path(test)}
    add_evaluation(plan, "embed", "embed", str(row.run), file, None, inputs)
    return row.model_copy(update={"file": file})


def with_decoded(plan: Plan, row: Row, data: Dataset, spec: DecoderSpec) -> Row:
    """Returns the row with the model's decoded predictions in place of its scores."""
    step, run, test = "train_decoder", str(row.run), data.splits["test"]
    name = plan.graph.name("decoder", step, spec)
    decoder, memory = run_file(run, f"{name}/decoder.pt"), training_mb(plan, plan.graph.specs[run])
    inputs = {"model": run_file(run, "model.pt"), "episodes": episodes_path(data.splits["train"])}
    options = plan.training_options(gpu_mb(plan, plan.graph.specs[run]))
    plan.add_training(Job(step, step, decoder, spec, inputs, options, memory_mb=memory))
    file = f"{plan.graph.name('decoded', 'decode', ArraysSpec(data=test, decoder=name))}.npz"
    inputs = {"decoder": decoder, "episodes": episodes_path(test)}
    add_evaluation(plan, "embed", "decode", run, file, None, inputs)
    return row.model_copy(update={"file": file})
