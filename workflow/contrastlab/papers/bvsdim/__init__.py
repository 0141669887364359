"""Mengistu, Alemu, Chevaillier and De Loor (2022): the rows of each table and figure."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product

from contrastlab.config.methods import (
    BASELINES,
    ENCODER_NAMES,
    REFERENCE_METHOD,
    method_named,
    with_ratio,
)
from contrastlab.jobs.frames import add_view_sample, frames_dataset
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.outputs import OutputDefinition, Paper, Row
from contrastlab.jobs.rows import plan_row
from contrastlab.jobs.specs import DEFAULT_FRAME_SKIP

TABLE4_GAME = "boxing"


def table1_rows(plan: Plan) -> list[Row]:
    settings, table = plan.settings.bvsdim, plan.settings.bvsdim.table1
    schedules = {
        "training": table.training.applied_to(settings.training),
        "probe": table.probe.applied_to(settings.probe),
    }
    longer = plan.settings.model_copy(update={"bvsdim": settings.model_copy(update=schedules)})
    plan, methods = plan.with_settings(longer), (REFERENCE_METHOD, "bvsdim_consecutive")
    skipping = [game for game in settings.games if game in table.frameskip.games]
    rows = rows_of(plan, settings.games, methods)
    return rows + rows_of(plan, skipping, methods, table.frameskip.frames)


def table2_rows(plan: Plan) -> list[Row]:
    return rows_of(plan, plan.settings.bvsdim.games, plan.settings.bvsdim.methods)


def table3_rows(plan: Plan) -> list[Row]:
    return rows_of(plan, plan.settings.bvsdim.games, _compared_methods(plan, with_noise=True))


def table4_rows(plan: Plan) -> list[Row]:
    games = [game for game in plan.settings.bvsdim.games if game == TABLE4_GAME]
    return rows_of(plan, games, _compared_methods(plan))


def ratio_rows(plan: Plan) -> list[Row]:
    settings = plan.settings.bvsdim
    pairs = product(("bvsdim_gl", "bvsdim_gl_ll"), sorted(settings.ratios.values))
    games = [game for game in settings.games if game in settings.ratios.games]
    return rows_of(plan, games, [with_ratio(stem, ratio) for stem, ratio in pairs])


def game_rows(plan: Plan) -> list[Row]:
    methods = _compared_methods(plan)
    comparable = REFERENCE_METHOD in methods and len(methods) > 1
    return rows_of(plan, plan.settings.bvsdim.games, methods) if comparable else []


def view_sources(plan: Plan) -> list[str]:
    """Samples views for one method per view type and ratio. The loss does not affect them."""
    games, shown = plan.settings.bvsdim.games, {}
    for method in [*ENCODER_NAMES, *plan.settings.bvsdim.methods]:
        if method not in BASELINES and (one := method_named(method)).built_in.place.startswith(
            "infomax:"
        ):
            shown[one.name, str(one.options.get("ratio"))] = method
    if not games:
        return []
    game = TABLE4_GAME if TABLE4_GAME in games else games[0]
    return [add_view_sample(plan, game, [*shown.values()]).removeprefix("results/")]


def rows_of(
    plan: Plan, games: Iterable[str], methods: Sequence[str], skip: int = DEFAULT_FRAME_SKIP
) -> list[Row]:
    datasets = [frames_dataset(plan, game, skip) for game in games]
    return [plan_row(plan, data, method) for data, method in product(datasets, methods)]


def _compared_methods(plan: Plan, with_noise: bool = False) -> list[str]:
    """Returns those of the configured methods that are ST-DIM (C) or a variant of BVS-DIM."""
    chosen = [
        m for m in plan.settings.bvsdim.methods if m == REFERENCE_METHOD or m.startswith("bvsdim")
    ]
    return [method for method in chosen if with_noise or "noise" not in method]


_TABLES, _PLOTS = f"{__name__}.tables", f"{__name__}.plots"
_output = partial(OutputDefinition, when_unfinished="same_methods")
_table = partial(_output, rule="table", writer=f"{_TABLES}:write_table")

PAPER = Paper(
    __name__,
    key="mengistu",
    authors="Mengistu et al.",
    outputs=[
        _table(
            "bvsdim/table1",
            "Table 1: F1 from consecutive frames",
            rows=table1_rows,
        ),
        _table(
            "bvsdim/table2",
            "Table 2: F1 from shuffled frames",
            rows=table2_rows,
        ),
        _table("bvsdim/table3", "Table 3: F1 by category", rows=table3_rows),
        _table("bvsdim/table4", "Table 4: accuracy on Boxing", rows=table4_rows),
        _output(
            "bvsdim/tests",
            "Wilcoxon's tests between methods",
            "welch",
            f"{__name__}.significance:write_tests",
            tables=("bvsdim/table1", "bvsdim/table2"),
            compares_with=REFERENCE_METHOD,
        ),
        _output(
            "bvsdim/games",
            "F1 by game",
            "figure",
            f"{_PLOTS}:draw_games",
            rows=game_rows,
            compares_with=REFERENCE_METHOD,
        ),
        _output(
            "bvsdim/ratios",
            "The search over ratios",
            "figure",
            f"{_PLOTS}:draw_ratios",
            rows=ratio_rows,
            plotted_along=lambda row: method_named(row.method).options["ratio"],
        ),
        _output(
            "bvsdim/views",
            "An anchor and its views",
            "image_figure",
            f"{_PLOTS}:draw_views",
            sources=view_sources,
        ),
    ],
)
