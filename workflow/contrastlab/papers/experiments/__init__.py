"""The user's experiments. They share the papers' job graph, so identical runs train once."""

from collections.abc import Collection
from dataclasses import dataclass

from contrastlab.config.load import LoadedSettings
from contrastlab.errors import errors_of
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.outputs import Output, OutputDefinition
from contrastlab.papers.experiments.sweep import Sweep


@dataclass(frozen=True)
class ExperimentDefinition(OutputDefinition):
    def plan(self, plan: Plan, loaded: LoadedSettings, earlier: Collection[str]) -> Output:
        with errors_of(f"experiments.{self.title}"):
            whole = Sweep(plan, plan.settings.experiments[self.title], loaded).output(self.name)
        chosen = (n for n, row in enumerate(whole.rows) if loaded.selection.has_method(row.method))
        return whole.keeping(list(chosen))


def experiment_definition(name: str) -> OutputDefinition:
    writer = f"{__name__}.tables:write_experiment"
    return ExperimentDefinition(
        f"experiments/{name}", name, "experiment", writer, when_unfinished="same_seeds"
    )
