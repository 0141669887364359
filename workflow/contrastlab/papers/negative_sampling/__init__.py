"""Biza, van der Pol and Kipf (2021): the rows and the writer of each table and figure."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, cast, get_args

from contrastlab.config.methods import Method, method_named
from contrastlab.config.sections import GRID_OBJECTS, GridName, Training
from contrastlab.jobs.datasets import (
    Dataset,
    full_atari_dataset,
    grid_dataset,
    short_atari_dataset,
)
from contrastlab.jobs.episodes import episodes_path
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.outputs import OutputDefinition, Paper, Row
from contrastlab.jobs.rows import plan_row
from contrastlab.jobs.runs import run_spec
from contrastlab.jobs.scores import with_decoded, with_latents, with_score
from contrastlab.jobs.specs import DecoderSpec
from contrastlab.jobs.tunings import plan_tuned_row

DATASET_ORDER = ("shapes", "cubes", "pong", "space_invaders")


def table1_rows(plan: Plan) -> list[Row]:
    grids = (grid_dataset(plan, world, immovable=True) for world in grid_worlds(plan))
    rows = [row for data in grids for row in rows_of(plan, data, ["cswm", "cswm_er"], GRID_OBJECTS)]
    return rows + _short_atari_rows(plan, _slot_counts(plan))


def table2_rows(plan: Plan) -> list[Row]:
    return _tuned_rows(plan, [k for k in _slot_counts(plan) if k in plan.settings.table2.slots])


def table3_rows(plan: Plan) -> list[Row]:
    chosen, rows = plan.settings.table3.methods, []
    contrastive = [method for method in ("cswm", "cswm_ta", "cswm_er") if method in chosen]
    for data in full_atari(plan):
        for slots in _slot_counts(plan):
            rows += rows_of(plan, data, contrastive, slots)
        if "world_model_ae" in chosen:
            rows += rows_of(plan, data, ["world_model_ae"], slots=1)
    return rows


def control_rows(plan: Plan) -> list[Row]:
    """Baseline C-SWM on the grid worlds, with and without immovable objects (section 4.1)."""
    grids = (grid_dataset(plan, *kind) for kind in product(grid_worlds(plan), (False, True)))
    return [row for data in grids for row in rows_of(plan, data, ["cswm"], GRID_OBJECTS)]


def figure1_sources(plan: Plan) -> list[str]:
    shown = [grid_dataset(plan, world, immovable=True) for world in grid_worlds(plan)]
    shown += [short_atari_dataset(plan, game) for game in short_games(plan)]
    return [episodes_path(data.splits["test"]).removeprefix("results/") for data in shown]


def latent_rows(plan: Plan) -> list[Row]:
    """The baseline and ER on immovable 2D Shapes, for Figures 2 and 7."""
    if "shapes" not in plan.settings.games:
        return []
    data = grid_dataset(plan, "shapes", immovable=True)
    rows = rows_of(plan, data, ["cswm", "cswm_er"], GRID_OBJECTS, max_seeds=1)
    return [with_latents(plan, row, data) for row in rows]


def figure3_rows(plan: Plan) -> list[Row]:
    slots = [plan.settings.figures.slots]
    return _short_atari_rows(plan, slots) + _tuned_rows(plan, slots)


def figure4_rows(plan: Plan) -> list[Row]:
    figure, slots = plan.settings.figure4, plan.settings.figures.slots
    episodic = [method_named("cswm_er").with_options(beta=beta) for beta in sorted(figure.betas)]
    return [
        row
        for data in full_atari(plan)
        for row in rows_of(plan, data, ["cswm", *episodic], slots, figure.seeds)
    ]


def figure5_rows(plan: Plan) -> list[Row]:
    if "space_invaders" not in plan.settings.games:
        return []
    settings, data = plan.settings, full_atari_dataset(plan, "space_invaders")
    training = settings.figure5.training.applied_to(cast(Training, data.training))
    decoder = DecoderSpec(training=training, arithmetic=settings.arithmetic)
    rows = rows_of(plan, data, ["cswm", "cswm_er"], settings.figures.slots, max_seeds=1)
    return [with_decoded(plan, row, data, decoder) for row in rows]


def figure6_rows(plan: Plan) -> list[Row]:
    if "pong" not in plan.settings.games:
        return []
    settings, figure, data = plan.settings, plan.settings.figure6, full_atari_dataset(plan, "pong")
    data, rows = replace(data, training=figure.training.applied_to(data.training)), []
    for count in sorted(figure.negatives):
        method = method_named("cswm_many").with_options(negatives=count)
        spec = run_spec(settings, data, method, settings.figures.slots)
        rows.append(
            plan_tuned_row(plan, data, spec, [data.training.batch_size], figure.learning_rates)
        )
    return rows


def untuned_rows(plan: Plan) -> list[Row]:
    return table1_rows(plan) + table3_rows(plan)


def probe_rows(plan: Plan) -> list[Row]:
    datasets = [grid_dataset(plan, world, immovable=True) for world in grid_worlds(plan)]
    datasets += [short_atari_dataset(plan, game) for game in short_games(plan)] + full_atari(plan)
    by_name = {data.name: data for data in datasets}
    return [with_score(plan, row, by_name[row.dataset], "probe") for row in untuned_rows(plan)]


def rows_of(
    plan: Plan,
    data: Dataset,
    methods: Iterable[Method | str],
    slots: int,
    max_seeds: int | None = None,
) -> list[Row]:
    return [plan_row(plan, data, method, slots, max_seeds) for method in methods]


def _short_atari_rows(plan: Plan, slot_counts: list[int]) -> list[Row]:
    return [
        row
        for game, slots in product(short_games(plan), slot_counts)
        for row in rows_of(plan, short_atari_dataset(plan, game), ["cswm", "cswm_ta"], slots)
    ]


def _tuned_rows(plan: Plan, slot_counts: list[int]) -> list[Row]:
    table, rows = plan.settings.table2, []
    for game, slots, method in product(short_games(plan), slot_counts, ["srn", "cswm", "cswm_ta"]):
        data = short_atari_dataset(plan, game, table.test_episodes).with_model(table)
        spec = run_spec(plan.settings, data, method, slots)
        seeds = table.srn_seeds if method == "srn" else None
        rows.append(
            plan_tuned_row(plan, data, spec, table.batch_sizes, table.learning_rates, seeds)
        )
    return rows


def grid_worlds(plan: Plan) -> list[GridName]:
    return [world for world in get_args(GridName) if world in plan.settings.games]


def short_games(plan: Plan) -> list[str]:
    return [game for game in plan.settings.short_atari.warmup if game in plan.settings.games]


def full_atari(plan: Plan) -> list[Dataset]:
    games = (game for game in plan.settings.full_atari.games if game in plan.settings.games)
    return [full_atari_dataset(plan, game) for game in games]


def _slot_counts(plan: Plan) -> list[int]:
    return sorted(plan.settings.slots, reverse=True)


def _table_order(row: Row) -> tuple[Any, ...]:
    world = row.dataset.removesuffix("_full").removesuffix("_immovable")
    place = DATASET_ORDER.index(world) if world in DATASET_ORDER else len(DATASET_ORDER)
    block = row.dataset.endswith("_full"), place, row.dataset, row.method == "world_model_ae"
    return *block, -(row.slots or 0), row.method != "srn", row.method != "cswm"


_TABLES, _PLOTS, _IMAGES = (f"{__name__}.{module}" for module in ("tables", "plots", "images"))
_table = partial(
    OutputDefinition, rule="table", writer=f"{_TABLES}:write_table", row_order=_table_order
)
_plot = partial(OutputDefinition, rule="figure", when_unfinished="hide")
_image = partial(OutputDefinition, rule="image_figure", when_unfinished="hide")

PAPER = Paper(
    __name__,
    key="biza",
    authors="Biza et al.",
    outputs=[
        _table(
            "table1",
            "Table 1: immovable grid worlds and short Atari",
            rows=table1_rows,
        ),
        _table(
            "table2",
            "Table 2: short Atari with tuned settings, and SRN",
            rows=table2_rows,
        ),
        _table(
            "table3",
            "Table 3: full Atari, global and local",
            rows=table3_rows,
        ),
        _table(
            "control",
            "Section 4.1: grid worlds with and without immovable objects",
            rows=control_rows,
        ),
        OutputDefinition(
            "welch",
            "Welch's tests between methods",
            "welch",
            f"{__name__}.significance:write_welch",
            tables=("table1", "table2", "table3"),
        ),
        _image(
            "figure1",
            "Figure 1: the data sets",
            writer=f"{_IMAGES}:draw_figure1",
            sources=figure1_sources,
        ),
        _image(
            "figure2",
            "Figure 2: codes of an immovable and a movable object",
            writer=f"{_IMAGES}:draw_figure2",
            rows=latent_rows,
        ),
        _plot(
            "figure3",
            "Figure 3: Hits@1 by prediction steps",
            writer=f"{_PLOTS}:draw_figure3",
            rows=figure3_rows,
        ),
        _plot(
            "figure4",
            "Figure 4: the sweep of β",
            writer=f"{_PLOTS}:draw_figure4",
            rows=figure4_rows,
        ),
        _image(
            "figure5",
            "Figure 5: decoded predictions",
            writer=f"{_IMAGES}:draw_figure5",
            rows=figure5_rows,
        ),
        _plot(
            "figure6",
            "Figure 6: more negatives",
            writer=f"{_PLOTS}:draw_figure6",
            rows=figure6_rows,
            plotted_along=lambda row: row.negatives,
        ),
        _image(
            "figure7",
            "Figure 7: maps and codes of each slot",
            writer=f"{_IMAGES}:draw_figure7",
            rows=latent_rows,
        ),
        _table(
            "protocols",
            "The two ranking protocols",
            writer=f"{__name__}.other_measures:write_protocols",
            rows=untuned_rows,
            in_paper=False,
        ),
        _table(
            "probes",
            "What a probe reads from the codes",
            rule="table_and_figure",
            writer=f"{__name__}.other_measures:write_probes",
            rows=probe_rows,
            in_paper=False,
        ),
    ],
)
