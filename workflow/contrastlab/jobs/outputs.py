"""Tables and figures: how a paper declares them, and the runs that each one reads."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self

from contrastlab.config.load import LoadedSettings
from contrastlab.config.sections import HORIZONS, ProbeName, Section
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.graph import Graph, Plan
from contrastlab.jobs.specs import Policy


class Row(Section):
    """One method on one data set: a row or cell of a table, or a point of a figure."""

    dataset: str
    method: str
    run: str | None
    """Its folder in results/runs. None until hyperparameter tuning has selected a run."""
    file: str
    """The file to read in each seed's folder: usually the scores."""
    more_files: tuple[str, ...] = ()
    """Those of its other scores."""
    seeds: tuple[int, ...]
    at_scale: bool = False
    """Whether it is trained and scored with the paper's own settings and data."""
    preset: str | None = None
    """Set only in a table that joins the rows of several presets, as are its `changes`."""
    changes: tuple[str, ...] = ()
    """In an experiment, these are instead the method's own settings."""

    # For world models.
    slots: int | None = None
    beta: float | None = None
    negatives: int | None = None
    policy: Policy | None = None
    tuning: str | None = None
    batch_size: int | None = None
    learning_rate: float | None = None

    # For encoders.
    frame_skip: int | None = None

    # For experiments.
    label: str | None = None
    """The name that the user gave the method."""
    swept: dict[str, str] = {}  # noqa: RUF012
    """The values of those swept keys that alter its result."""
    baselines: tuple[int, ...] = ()
    """The indices of the rows that it is compared with in significance tests."""

    @property
    def is_majority(self) -> bool:
        """Whether it is the baseline that answers the commonest label, under any name."""
        return "majority" in (self.method, *str(self.run).split("-")[-2:-1])

    def path(self, seed: int, file: str | None = None) -> str:
        """Returns its file's path, relative to results/ or to a folder of recorded results."""
        return f"runs/{self.run}/seed{seed}/{file or self.file}"

    def paths(self, seed: int) -> list[str]:
        return [self.path(seed, file) for file in (self.file, *self.more_files) if self.run]


class Output(Section):
    """A table or figure, with all that is needed to write it."""

    name: str
    """Its path in results/, without a suffix."""
    preset: str
    changes: tuple[str, ...]
    """The settings that depart from the preset and affect it, as `key=value`."""
    rows: tuple[Row, ...] = ()
    sources: tuple[str, ...] = ()
    """Other files that it reads, relative to results/."""
    sweep: tuple[str, ...] = ()
    """An experiment's swept keys."""
    protocol: Literal["authors", "described"] | None = None
    """An experiment's ranking protocol. None for encoders, which are evaluated by probes."""
    probe: ProbeName = "benchmark"
    horizons: tuple[int, ...] = HORIZONS

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def seeds(self) -> tuple[int, ...]:
        """The union of the rows' seeds."""
        return tuple(dict.fromkeys(seed for row in self.rows for seed in row.seeds))

    def paths(self) -> list[str]:
        """Returns every file that it reads, relative to results/."""
        of_rows = (path for row in self.rows for seed in row.seeds for path in row.paths(seed))
        return [*of_rows, *self.sources]

    def files(self) -> list[object]:
        """Returns what tells whether two outputs read the same files, before any tuning too."""
        of_rows = (
            (row.tuning or row.run, row.file, row.more_files, row.seeds) for row in self.rows
        )
        return [*of_rows, *(source for source in self.sources if source.startswith("data/"))]

    def origin_of(self, row: Row) -> tuple[str, tuple[str, ...]]:
        """Returns the row's preset and its changes to that."""
        return (
            (row.preset, row.changes) if row.preset else (self.preset, self.changes + row.changes)
        )

    def with_rows(self, rows: Iterable[Row]) -> Self:
        return self.model_copy(update={"rows": tuple(rows)})

    def keeping(self, numbers: Sequence[int]) -> Self:
        """Returns it with only these rows, whose baselines are numbered anew."""
        rows = (self.rows[number] for number in numbers)
        return self.with_rows(
            row.model_copy(
                update={"baselines": tuple(numbers.index(n) for n in row.baselines if n in numbers)}
            )
            for row in rows
        )


OutputRule = Literal["table", "welch", "figure", "image_figure", "table_and_figure", "experiment"]
CAPTION = ("_caption.txt", "_figure.tex")
SUFFIXES: dict[OutputRule, tuple[str, ...]] = {
    "table": (".csv", ".md", ".tex", "_seeds.csv"),
    "welch": (".csv", ".md", ".tex"),
    "figure": (".pdf", ".png", ".csv", *CAPTION),
    "image_figure": (".pdf", ".png", ".npz", *CAPTION),
    "table_and_figure": (".csv", ".md", ".tex", "_seeds.csv", ".pdf", ".png", *CAPTION),
    "experiment": (
        "/table.csv",
        "/table.md",
        "/table.tex",
        "/seeds.csv",
        "/welch.csv",
        "/welch.md",
        "/welch.tex",
        "/plot.pdf",
        "/plot.png",
        *(f"/plot{suffix}" for suffix in CAPTION),
    ),
}
"""The files that each rule of workflow/rules/report.smk makes."""


@dataclass(frozen=True)
class OutputDefinition:
    """A paper's entry for one table or figure."""

    name: str
    title: str
    rule: OutputRule
    writer: str
    """`module:name` of a function that takes an Output and a report.writer.Writer."""
    rows: Callable[[Plan], Sequence[Row]] = lambda plan: ()
    sources: Callable[[Plan], Sequence[str]] = lambda plan: ()
    tables: tuple[str, ...] = ()
    """The tables whose per-seed scores it reads."""
    when_unfinished: Literal["own_seeds", "same_seeds", "same_methods", "hide"] = "own_seeds"
    """Which results to show when only some runs have finished: see records/finished.py."""
    plotted_along: Callable[[Row], Any] | None = None
    """A row's place on the x axis. A record with only one such place is not plotted."""
    compares_with: str | None = None
    """The reference method. The output needs results for it and for at least one other method."""
    row_order: Callable[[Row], Any] | None = None
    """The sort key for rows that were recorded at different times."""
    in_paper: bool = True
    """Whether it is built by the paper's Snakemake target, such as `negative_sampling`."""

    @property
    def paths(self) -> list[str]:
        return [f"results/{self.name}{suffix}" for suffix in SUFFIXES[self.rule]]

    def plan(self, plan: Plan, loaded: LoadedSettings, earlier: Collection[str]) -> Output:
        """Adds the jobs that it needs to the plan. `earlier` are the outputs planned before it.

        Its `changes` are all of the user's: see `relevant_changes`.
        """
        # A figure compares its methods, and so keeps them all.
        selection, is_table = loaded.selection, self.rule.startswith("table")
        rows = tuple(
            row
            for row in self.rows(plan)
            if selection.has_dataset(row.dataset)
            and (selection.has_method(row.method) or not is_table)
        )
        tables = [f"{name}_seeds.csv" for name in self.tables if name in earlier]
        return Output(
            name=self.name,
            preset=plan.settings.preset,
            changes=loaded.changes,
            horizons=plan.settings.ranking.horizons,
            rows=rows,
            sources=(*self.sources(plan), *tables),
        )

    def relevant_changes(self, output: Output, loaded: LoadedSettings) -> tuple[str, ...]:
        """Returns those of the output's changes without which it would read other files."""
        undone: list[str] = []

        def undo(keys: list[str]) -> None:
            less = loaded.undoing([*undone, *keys])
            with suppress(ContrastlabError):
                if self.plan(Plan(less.settings, graph), less, self.tables).files() == wanted:
                    undone.extend(keys)
                    return
            for half in (keys[: len(keys) // 2], keys[len(keys) // 2 :]) if len(keys) > 1 else ():
                undo(half)

        keys = {change: change.partition("=")[0] for change in output.changes if "=" in change}
        graph, wanted = Graph(), output.files()
        if keys:  # the longest first, so that of two which say the same, the general one stays
            undo(sorted(keys.values(), key=len, reverse=True))
        return tuple(change for change in output.changes if keys.get(change) not in undone)


@dataclass(frozen=True)
class Paper:
    """A package in papers/, which also holds published.csv, published.py and claims.yaml."""

    package: str
    key: str
    """Its value in the column `paper` of comparison.csv."""
    authors: str
    outputs: Sequence[OutputDefinition]

    @property
    def target(self) -> str:
        """The Snakemake target that builds it."""
        return self.package.rpartition(".")[2]
