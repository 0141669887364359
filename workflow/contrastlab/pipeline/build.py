"""Plans all jobs, tables and figures for the given settings."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from contrastlab.config.games import PUBLISHED_AGENTS
from contrastlab.config.load import PROJECT, LoadedSettings, load_settings
from contrastlab.config.sections import suggest
from contrastlab.config.styles import pass_on_styles, user_styles
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.graph import TRAINING_RULES, Graph, Job, Plan, is_finished
from contrastlab.jobs.names import set_revision_aliases, short_hash
from contrastlab.jobs.outputs import CAPTION, Output, Row
from contrastlab.jobs.scores import check_rankings, require_environment
from contrastlab.jobs.steps import RESULT_STEPS
from contrastlab.jobs.tunings import choice_path, with_choice
from contrastlab.papers import DEFINITIONS, PAPERS
from contrastlab.papers.experiments import experiment_definition
from contrastlab.pipeline.history import read_history
from contrastlab.pipeline.stamps import is_current
from contrastlab.storage.files import RESULTS
from contrastlab.storage.scores import read_choice

MAX_TRAININGS = 20_000
DEFAULT_TARGET = "results/table3.csv"
RULE_TARGETS = {
    "default": DEFAULT_TARGET,
    "compare": "results/comparison.csv",
    "page": "results/report.html",
}
SAME_SCALE = ("compute=", "full_atari.checkpoints.", "full_atari.policy=published")


class Build:
    """The graph of jobs for both papers and the user's experiments.

    Outputs are identified by their paths in results/, such as `table3` and `bvsdim/table2`.
    """

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        set_revision_aliases(read_history().same_code)
        self.loaded = load_settings(PROJECT, overrides)
        self.settings, self.graph = self.loaded.settings, Graph()
        pass_on_styles(self.settings.style or ())
        experiments = list(map(experiment_definition, self.settings.experiments))
        self.definitions = DEFINITIONS | {one.name: one for one in experiments}
        self._at_paper: dict[str, set[tuple[str | None, str]]] = {}
        self._changes: dict[str, tuple[str, ...]] = {}
        self._assumes_choices = False

        self.outputs: dict[str, Output] = {}
        """The non-empty tables and figures, before tuning results are filled in."""
        for name, definition in self.definitions.items():
            output = definition.plan(Plan(self.settings, self.graph), self.loaded, self.outputs)
            if output.rows or output.sources:
                self.outputs[name] = output
            self.graph.lazy_jobs |= dict.fromkeys(definition.paths, partial(self._output_job, name))
        self._add_summaries()

        self.groups = {
            paper.target: [
                one.name for one in paper.outputs if one.in_paper and self._is_wanted(one.name)
            ]
            for paper in PAPERS
        } | {"experiments": [one.name for one in experiments if one.name in self.outputs]}
        """The targets that stand for several outputs."""

    def output(self, name: str) -> Output:
        """Returns an output with the runs that its tunings have chosen so far."""
        if name.startswith("experiments/") and name not in self.definitions:
            wanted, known = name.partition("/")[2], list(self.settings.experiments)
            fix = suggest(wanted, known) if known else "the settings have none"
            raise ContrastlabError(f"there is no experiment called {wanted}; {fix}")
        if name not in self.outputs:
            raise ContrastlabError(
                f"{name} has nothing to show with these games, slots and methods"
            )
        at_paper = self._rows_at_paper_scale(name)
        return self.outputs[name].with_rows(
            self._with_choice(row).model_copy(update={"at_scale": _identity(row) in at_paper})
            for row in self.outputs[name].rows
        )

    def captioned(self, name: str) -> Output:
        """Returns `output(name)` with only the changes of settings that affect it."""
        output = self.output(name)
        if name not in self._changes:
            relevant = self.definitions[name].relevant_changes(self.outputs[name], self.loaded)
            self._changes[name] = relevant
        return output.model_copy(update={"changes": self._changes[name]})

    def check(self, name: str) -> None:
        """Raises if this output cannot be built. Problems with other outputs are ignored."""
        rows = self.outputs[name].rows if name in self.outputs else self.output(name).rows
        for row in rows:
            check_rankings(self.graph, row)
            for file in row.more_files:
                require_environment(self.graph.specs.get(file.removesuffix(".csv")))
            if row.tuning and (shared := {*row.seeds} & {*self.settings.tuning.seeds}):
                raise ContrastlabError(
                    f"{name} would report seed {min(shared)}, which it is tuned on: change "
                    "tuning.seeds"
                )
        at_least = sum(len(row.seeds) for row in {row.run: row for row in rows if row.run}.values())
        if at_least > MAX_TRAININGS or next(
            islice(self.trainings(name), MAX_TRAININGS, None), None
        ):
            raise ContrastlabError(
                f"{name} would need more than {MAX_TRAININGS:,} trainings: lower seeds"
            )

    def trainings(self, name: str) -> Iterator[Path]:
        """Yields each training job's folder. Runs that await tuning use the tuning's name."""
        output = self.output(name)
        jobs = self.graph.upstream(
            chain(*_inputs_of(output).values()), stop_at=lambda job: job.rebuilt_when_stale
        )
        yield from (Path(job.output).parent for job in jobs if job.rule in TRAINING_RULES)
        for row in (row for row in output.rows if not row.run):
            yield from (RESULTS / f"runs/{row.tuning}/seed{seed}" for seed in row.seeds)

    def names_in(self, target: str) -> list[str]:
        """Returns the outputs that a target stands for: a group, an output, or one of its files."""
        if target in self.groups:
            return self.groups[target]
        stem = (
            os.path.relpath(RULE_TARGETS.get(target, target))
            .removeprefix("results/")
            .partition(".")[0]
        )
        name = "/".join(stem.split("/")[:2])
        name = name if name in self.definitions else re.sub("_(seeds|caption|figure)$", "", name)
        if "=" in target and name not in self.definitions:
            raise ContrastlabError(f"{target} is a setting: write --config {target}")
        if name not in self.definitions:
            raise ContrastlabError(
                f"{target} is not a table or figure; {suggest(name, [*self.outputs])}"
            )
        return [name]

    def files_of(self, target: str) -> list[str]:
        """Returns one output file for each job that the target requests."""
        path = RULE_TARGETS.get(target) or os.path.relpath(target)
        if path in self.graph.jobs or path.startswith("results/runs/"):
            return [path]
        if path in self.graph.lazy_jobs:
            return [self.graph[path].output]
        return [self.definitions[name].paths[0] for name in self.names_in(target)]

    def pending(self, paths: Iterable[str]) -> list[Job]:
        """Returns the jobs that must run to bring these files up to date."""
        jobs = {job.output: job for job in self.graph.upstream(paths, stop_at=is_finished)}
        return [
            job
            for job in jobs.values()
            if not (job.rebuilt_when_stale and is_current(job, self.graph))
        ]

    def foreseen(self, paths: Iterable[str]) -> list[Job]:
        """As `pending`, with the middle candidate standing in for a tuning's choice to come."""
        self._assumes_choices = True
        try:
            return self.pending(paths)
        finally:
            self._assumes_choices = False

    def steps(self) -> set[str]:
        """Returns the step names of all jobs."""
        writers = {definition.writer for definition in self.definitions.values()}
        return writers | {job.step for job in self.graph.jobs.values()} | set(RESULT_STEPS)

    def _is_wanted(self, name: str) -> bool:
        """Whether a paper's target builds this output, which `methods` may have left pointless."""
        if name not in self.outputs or not (methods := self.settings.methods):
            return name in self.outputs
        definition = self.definitions[name]
        if not definition.tables:
            return any(row.method in methods for row in self.outputs[name].rows)
        compared: dict[tuple[object, ...], set[str]] = {}
        for table in (table for table in definition.tables if table in self.outputs):
            for row in self.outputs[table].rows:
                compared.setdefault((table, row.dataset, row.slots), set()).add(row.method)
        reference = definition.compares_with
        return any(len(of) > 1 and reference in (None, *of) for of in compared.values())

    def _rows_at_paper_scale(self, name: str) -> set[tuple[str | None, str]]:
        """A name covers all settings, so an equal name means the paper's settings and data."""
        paper = self._paper_settings
        if name not in self._at_paper:
            is_edited = any(not change.startswith(SAME_SCALE) for change in paper.changes)
            rows: Iterable[Row] = ()
            if name in DEFINITIONS and not is_edited:
                rows = DEFINITIONS[name].rows(Plan(paper.settings))
            self._at_paper[name] = set(map(_identity, rows))
        return self._at_paper[name]

    @cached_property
    def _paper_settings(self) -> LoadedSettings:
        settings = self.settings
        methods = {
            table: {"methods": getattr(settings, table).methods} for table in ("table3", "bvsdim")
        }
        agents = {
            game: path
            for game, path in settings.full_atari.checkpoints.items()
            if hashlib.sha256(path.read_bytes()).hexdigest() in PUBLISHED_AGENTS.get(game, ())
        }
        policy = {"policy": "published"} if settings.full_atari.policy == "published" else {}
        same = {"compute": settings.compute, "full_atari": {"checkpoints": agents, **policy}}
        return load_settings(PROJECT, {"preset": "paper", **same, **methods})

    def _with_choice(self, row: Row) -> Row:
        if row.tuning and (path := Path(choice_path(row.tuning))).exists():
            return with_choice(self.graph, row, read_choice(path))
        if row.tuning and self._assumes_choices:
            candidates = self.graph.specs[row.tuning].candidates
            return row.model_copy(update=candidates[len(candidates) // 2].model_dump())
        return row

    def _output_job(self, name: str) -> Job:
        self.check(name)
        definition, output = self.definitions[name], self.captioned(name)
        first, *others = definition.paths
        options: dict[str, Any] = {"writer": definition.writer}
        if definition.rule not in ("table", "welch") and self._style:
            options["style"] = self._style  # only so that its stamp changes
        after = _inputs_of(output)
        job = Job(definition.rule, definition.writer, first, output, options=options, after=after)
        return replace(job, beside=others, rebuilt_when_stale=True)

    @cached_property
    def _style(self) -> list[str]:
        """Returns the name or the checksum of each of the user's styles."""
        return [
            short_hash(Path(one).read_bytes().hex()) if Path(one).is_file() else one
            for one in user_styles(self.settings.style or ())
        ]

    def _add_summaries(self) -> None:
        """Adds the jobs that report on whatever has finished, and so need no other job."""
        options = {"overrides": self.loaded.overrides}
        for step, file in [("compare", "comparison.csv"), ("page", "report.html")]:
            self.graph.add(Job(step, step, f"results/{file}", options=options))
        pictures = (f"comparison{suffix}" for suffix in (".pdf", ".png", *CAPTION))
        for file in (*pictures, "claims.csv", "claims_cases.csv"):
            self.graph.lazy_jobs[f"results/{file}"] = lambda: self.graph["results/comparison.csv"]


def _identity(row: Row) -> tuple[str | None, str]:
    return row.tuning or row.run, row.file


def _inputs_of(output: Output) -> dict[str, list[str]]:
    choices = [choice_path(row.tuning) for row in output.rows if row.tuning]
    return {"results": [f"results/{path}" for path in output.paths()], "choices": choices}
