"""The tables and figures of Biza et al., each as the rows that it needs."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import get_args

from contrastlab.config.load import LoadedSettings
from contrastlab.config.sections import GRID_OBJECTS, GridName, Method
from contrastlab.settings.datasets import Dataset
from contrastlab.settings.jobs import DecoderSpec, ReportJob, Row
from contrastlab.settings.plan import Plan

# An output's caption leaves out changes to those of these sections that it does not read.
SPECIAL_SECTIONS = {
    *("grids", "short_atari", "full_atari", "a3c", "world_model_ae", "set_refiner", "tuning"),
    *("table2", "figures", "figure4", "figure5", "figure6", "bvsdim", "probes"),
}


class NegativeSampling:
    """An output that `games` or `slots` leave with nothing to show is absent."""

    def __init__(self, loaded: LoadedSettings, plan: Plan) -> None:
        self.loaded, self.settings, self.plan = loaded, loaded.settings, plan
        settings = loaded.settings
        self.worlds: list[GridName] = [w for w in get_args(GridName) if w in settings.games]
        self.full_games = [game for game in settings.full_atari.games if game in settings.games]
        self.short_games = [game for game in settings.short_atari.warmup if game in settings.games]
        self.slots = sorted(settings.slots, reverse=True)

        self.reports: dict[str, ReportJob] = {}
        self.views: dict[str, str] = {}
        """For each figure that looks inside models, the name of the arrays that it draws."""
        self.examples = [plan.data.grid(world, immovable=True) for world in self.worlds]
        self.examples += [plan.data.short_atari(game) for game in self.short_games]
        """The data sets of Figure 1."""

        short, full = ("short_atari", "full_atari.games"), ("full_atari", "a3c")
        tuned = (*short, "set_refiner", "tuning", "table2")
        self._add("table1", self._table1(), "grids", *short)
        self._add(
            "table2", self._table2([k for k in self.slots if k in settings.table2.slots]), *tuned
        )
        self._add("table3", self._table3(), *full, "world_model_ae")
        self._add("control", self._control(), "grids")
        self._add("figure2", self._shapes_pair("figure2"), "grids")
        self._add("figure3", self._figure3(), "figures", *tuned)
        self._add("figure4", self._figure4(), *full, "figures", "figure4")
        self._add("figure5", self._figure5(), *full, "figures", "figure5")
        self._add("figure6", self._figure6(), *full, "figures", "figure6", "tuning")
        self._add("figure7", self._shapes_pair("figure7"), "grids")
        self.published = list(self.reports)
        """The paper's own. The two below are ours, on the models of Tables 1 and 3."""

        untuned = self._table1() + self._table3()
        sections = ("grids", "short_atari", *full, "world_model_ae")
        self._add("protocols", untuned, *sections)
        self._add("probes", list(map(plan.probed, untuned)), *sections, "probes")

    def _add(self, name: str, rows: list[Row], *sections: str) -> None:
        changes = tuple(c for c in self.loaded.changes if _bears(c, sections, rows))
        if rows:
            preset = self.settings.preset
            self.reports[name] = ReportJob(
                name=name, rows=tuple(rows), preset=preset, changes=changes
            )

    def _rows(
        self, data: Dataset, methods: Iterable[Method], slots: int, most_seeds: int | None = None
    ) -> list[Row]:
        return [self.plan.row(data, self.plan.model(data, m, slots), most_seeds) for m in methods]

    def _table1(self) -> list[Row]:
        rows = []
        for world in self.worlds:
            data = self.plan.data.grid(world, immovable=True)
            rows += self._rows(data, ["cswm", "cswm_er"], GRID_OBJECTS)
        return rows + self._short_atari(self.slots)

    def _short_atari(self, slot_counts: list[int]) -> list[Row]:
        return [
            row
            for game in self.short_games
            for slots in slot_counts
            for row in self._rows(self.plan.data.short_atari(game), ["cswm", "cswm_ta"], slots)
        ]

    def _table2(self, slot_counts: list[int]) -> list[Row]:
        plan, table = self.plan, self.settings.table2
        methods: list[Method] = ["srn", "cswm", "cswm_ta"]
        rows = []
        for game, slots, method in product(self.short_games, slot_counts, methods):
            data = plan.data.short_atari(game, table.test_episodes)
            own = table.network.applied_to(data.network), table.training.applied_to(data.training)
            job = plan.model(replace(data, network=own[0], training=own[1]), method, slots)
            seeds = table.srn_seeds if method == "srn" else None
            rows.append(plan.tuned_row(data, job, table.batch_sizes, table.learning_rates, seeds))
        return rows

    def _table3(self) -> list[Row]:
        chosen = self.settings.table3.methods
        order: list[Method] = ["cswm", "cswm_ta", "cswm_er"]
        rows = []
        for data in map(self.plan.data.full_atari, self.full_games):
            for slots in self.slots:
                rows += self._rows(data, [method for method in order if method in chosen], slots)
            if "world_model_ae" in chosen:
                rows += self._rows(data, ["world_model_ae"], 1)
        return rows

    def _control(self) -> list[Row]:
        """The baseline with every object movable, beside its row of Table 1 (section 4.1)."""
        return [
            row
            for world, immovable in product(self.worlds, (False, True))
            for row in self._rows(self.plan.data.grid(world, immovable), ["cswm"], GRID_OBJECTS)
        ]

    def _shapes_pair(self, figure: str) -> list[Row]:
        if "shapes" not in self.worlds:
            return []
        data = self.plan.data.grid("shapes", immovable=True)
        self.views[figure] = self.plan.latents(data)
        return self._rows(data, ["cswm", "cswm_er"], GRID_OBJECTS, most_seeds=1)

    def _figure3(self) -> list[Row]:
        slots = [self.settings.figures.slots]
        return self._short_atari(slots) + self._table2(slots)

    def _figure4(self) -> list[Row]:
        plan, figure, slots = self.plan, self.settings.figure4, self.settings.figures.slots
        rows = []
        for data in map(plan.data.full_atari, self.full_games):
            jobs = [plan.model(data, "cswm", slots)]
            jobs += [plan.model(data, "cswm_er", slots, beta=beta) for beta in sorted(figure.betas)]
            rows += [plan.row(data, job, figure.seeds) for job in jobs]
        return rows

    def _figure5(self) -> list[Row]:
        if "space_invaders" not in self.full_games:
            return []
        data = self.plan.data.full_atari("space_invaders")
        decoder = DecoderSpec(
            training=self.settings.figure5.training.applied_to(data.training),
            arithmetic=self.settings.arithmetic,
        )
        self.views["figure5"] = self.plan.decoded(data, decoder)
        return self._rows(data, ["cswm", "cswm_er"], self.settings.figures.slots, most_seeds=1)

    def _figure6(self) -> list[Row]:
        if "pong" not in self.full_games:
            return []
        plan, figure = self.plan, self.settings.figure6
        data = plan.data.full_atari("pong")
        data = replace(data, training=figure.training.applied_to(data.training))
        rows = []
        for count in sorted(figure.negatives):
            job = plan.model(data, "cswm_many", self.settings.figures.slots, negatives=count)
            rows.append(
                plan.tuned_row(data, job, [data.training.batch_size], figure.learning_rates)
            )
        return rows


def _bears(change: str, sections: tuple[str, ...], rows: list[Row]) -> bool:
    """Whether a `key=value` can alter an output that reads `sections` of the special ones."""
    key = change.partition("=")[0]
    if key.endswith("training.learning_rate") and all(row.tuning for row in rows):
        return False
    special = key.partition(".")[0] in SPECIAL_SECTIONS
    return not special or key.startswith(tuple(f"{section}." for section in sections))
