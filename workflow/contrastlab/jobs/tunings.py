"""Plans the tuning of a world model's batch size and learning rate."""

from collections.abc import Sequence
from itertools import product

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import Dataset
from contrastlab.jobs.graph import Graph, Job, Plan
from contrastlab.jobs.outputs import Row
from contrastlab.jobs.rows import plan_run_row
from contrastlab.jobs.runs import add_training, label_of
from contrastlab.jobs.scores import add_ranking
from contrastlab.jobs.specs import Candidate, RunSpec, TuningSpec


def plan_tuned_row(
    plan: Plan,
    data: Dataset,
    spec: RunSpec,
    batch_sizes: Sequence[int],
    rates: Sequence[float],
    max_seeds: int | None = None,
) -> Row:
    """Like `plan_run_row`, with the batch size and learning rate tuned on validation."""
    candidates, scores, seeds = [], [], plan.settings.tuning.seeds
    for size, rate in product(sorted(batch_sizes), sorted(rates)):
        run = add_training(plan, data, spec.with_hyperparameters(size, rate))
        add_ranking(plan, run, data, "test")
        scoring = add_ranking(plan, run, data, "validation", for_tuning=True)
        candidates.append(Candidate(batch_size=size, learning_rate=rate, run=run))
        scores += [f"results/runs/{run}/seed{seed}/scores-{scoring}.csv" for seed in seeds]
    tuning = TuningSpec(candidates=tuple(candidates), scoring=scoring, seeds=seeds)
    name = plan.graph.name(label_of(data, spec), "tune", tuning)
    plan.graph.add(Job("tune", "tune", choice_path(name), tuning, {"scores": scores}))
    return plan_run_row(plan, data, spec, max_seeds).model_copy(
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
