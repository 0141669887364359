"""Everything that some settings can build in this folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from contrastlab.choice import read_choice
from contrastlab.errors import ContrastlabError
from contrastlab.settings import fingerprint
from contrastlab.settings.bvsdim.outputs import Outputs
from contrastlab.settings.jobs import ReportJob
from contrastlab.settings.labels import labelled_games
from contrastlab.settings.limits import check_data, check_trainings
from contrastlab.settings.load import PROJECT, load_settings
from contrastlab.settings.negative_sampling import NegativeSampling
from contrastlab.settings.plan import Plan
from contrastlab.workspace.folder import RESULTS
from contrastlab.workspace.history import read_history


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
        self.outputs = [*self.first.reports, *(f"bvsdim/{name}" for name in self.second.jobs)]
        check_data([*self.plan.data.splits.values(), *self.second.plan.collections.values()])

    def check(self, output: str) -> None:
        """Only for an output that is wanted, so that another's settings cannot stand in the way."""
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
        job = self.second.jobs[output.removeprefix("bvsdim/")]
        for entry in job.entries:
            for folder in (runs / entry.run / f"seed{seed}" for seed in job.seeds):
                if entry.run in second.encoders:
                    yield folder
                elif entry.run in second.supervised:
                    yield from (folder / one.name for one in labelled_games()[entry.game])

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
