"""Everything that some settings can build in this folder."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.sections import suggest
from contrastlab.errors import ContrastlabError
from contrastlab.settings import fingerprint
from contrastlab.settings.bvsdim.outputs import Outputs
from contrastlab.settings.experiments.plan import plan_experiment
from contrastlab.settings.jobs import FullAtariSpec, ReportJob
from contrastlab.settings.limits import check_data, check_trainings
from contrastlab.settings.negative_sampling import NegativeSampling
from contrastlab.settings.plan import Plan
from contrastlab.storage.scores import read_choice
from contrastlab.workspace.folder import RESULTS
from contrastlab.workspace.history import read_history
from contrastlab.workspace.paths import AnyJob, score_files


def choice_of(tuning: str) -> Path:
    return RESULTS / "tunings" / tuning / "choice.json"


class Build:
    """Outputs go by their names in results/, such as `table3` and `bvsdim/table2`."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        fingerprint.treat_as_same(read_history().same_code)
        self.overrides, self.loaded = overrides, load_settings(PROJECT, overrides)
        self.settings = self.loaded.settings
        self.plan = Plan(self.settings)
        self.first, self.second = NegativeSampling(self.loaded, self.plan), Outputs(self.loaded)
        self.experiments = {
            name: plan_experiment(name, experiment, overrides, self.plan, self.second.plan)
            for name, experiment in self.settings.experiments.items()
        }
        self.outputs: dict[str, AnyJob] = {
            **self.first.reports,
            **{f"bvsdim/{name}": job for name, job in self.second.jobs.items()},
            **{f"experiments/{name}": job for name, job in self.experiments.items()},
        }
        check_data([*self.plan.data.splits.values(), *self.second.plan.collections.values()])

    def check(self, output: str) -> None:
        """Only for an output that is wanted, so that another's settings cannot stand in the way."""
        if output.startswith("experiments/") and output not in self.outputs:
            name, known = output.partition("/")[2], list(self.experiments)
            fix = suggest(name, known) if known else "the settings have none"
            raise ContrastlabError(f"there is no experiment called {name}; {fix}")
        if output not in self.outputs:
            raise ContrastlabError(
                f"{output} has nothing to show with these games, slots and methods"
            )
        for row in self.first.reports[output].rows if output in self.first.reports else ():
            self.plan.check_pools(row)
        check_trainings(output, self.trainings(output))

    def settled(self, output: str) -> ReportJob:
        """An output of the first paper, with the runs that its tunings have chosen so far."""
        job = self.first.reports[output]
        rows = [
            self.plan.settled(row, read_choice(choice_of(row.tuning)))
            if row.tuning and choice_of(row.tuning).exists()
            else row
            for row in job.rows
        ]
        return job.model_copy(update={"rows": tuple(rows)})

    def trainings(self, output: str) -> Iterator[Path]:
        """Their folders. The runs of a tuning that has not chosen yet are named after it."""
        runs, second = RESULTS / "runs", self.second.plan
        if output in self.first.reports:
            for row in self.settled(output).rows:
                if tuning := self.plan.tunings.get(row.tuning or ""):
                    for one in tuning.candidates:
                        yield from (runs / one.run / f"seed{seed}" for seed in tuning.seeds)
                yield from (runs / str(row.run or row.tuning) / f"seed{s}" for s in row.seeds)
            return
        for folder in (path.parent for path in score_files(self.outputs[output], RESULTS)):
            if supervised := second.supervised.get(folder.parent.name):
                variables = second.divisions[supervised.division].variables
                yield from (folder / one.name for one in variables)
            elif folder.parent.name not in second.baselines:
                yield folder

    def sources(self, scores: Path) -> tuple[str | None, str]:
        """The data behind a file of scores: that of its weights, if it has any, and its own."""
        run, name, second = scores.parents[1].name, scores.stem, self.second.plan
        if run in self.plan.runs:
            return self.plan.runs[run].data, self.plan.scorings[name.removeprefix("scores-")].data
        encoder, probed = (
            second.encoders.get(run),
            second.probes.get(name) or second.supervised[run],
        )
        trained_on = second.divisions[encoder.division].data if encoder else None
        return trained_on, second.divisions[probed.division].data

    def agents(self, data: Iterable[str]) -> set[str]:
        """Those that the workflow trains, to collect these data sets."""
        jobs = map(self.plan.data.splits.get, data)
        return {str(j.agent) for j in jobs if isinstance(j, FullAtariSpec) and j.policy == "a3c"}

    def folders(self) -> set[Path]:
        """Of every agent, data set, run and tuning, at any seed."""
        first, second = self.plan, self.second.plan
        names = {
            "agents": [*first.data.agents],
            "data": [*first.data.splits, *second.collections],
            "runs": [*first.runs, *second.encoders, *second.supervised, *second.baselines],
            "tunings": [*first.tunings],
        }
        return {RESULTS / kind / name for kind in names for name in names[kind]}

    def names(self) -> set[str]:
        """Of those folders, and of the files in them that have a fingerprint."""
        first, second = self.plan, self.second.plan
        files: list[Iterable[str]] = [first.scorings, first.decoders, first.views, first.probings]
        files += [second.divisions, second.probes, second.samples, [second.supervised_scores]]
        return {path.name for path in self.folders()}.union(*files)
