"""Tables that neither paper has: our own recipe, planning, and the field's other baselines."""

import math
from functools import partial
from itertools import product
from typing import Any, get_args

from contrastlab.config.methods import method_named
from contrastlab.config.sections import GRID_OBJECTS, LeaderboardMethod, ProbeName
from contrastlab.jobs.datasets import (
    Dataset,
    grid_dataset,
    short_atari_dataset,
    three_bodies_dataset,
)
from contrastlab.jobs.frames import frames_dataset
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.outputs import OutputDefinition, Row
from contrastlab.jobs.rows import plan_row, plan_run_row
from contrastlab.jobs.runs import run_spec
from contrastlab.jobs.scores import with_score
from contrastlab.papers import bvsdim
from contrastlab.papers import negative_sampling as biza

RECIPE, ENCODER_RECIPE = "cswm_nce", "centre_prediction"
LEADERBOARD = get_args(LeaderboardMethod)
GRID_METHODS = ("cswm", "cswm_er", RECIPE)
ENCODERS = ("random_cnn", "stdim_c", "bvsdim_gl_ll_0.80", ENCODER_RECIPE)
PROBES: tuple[ProbeName, ...] = ("benchmark", "standardised", "whitened")
ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "rollout": {"rollout": False},
    "time-aligned term": {"time_aligned_weight": 0.0},
    "within-episode term": {"within_episode_weight": 0.0},
    "distance term": {"distance_weight": 0.0},
    "SOAP (Adam at 0.002)": {"optimizer": "adam", "learning_rate": 2e-3},
    "schedule and clipping": {"schedule": False},
}
"""What each row of the ablation goes without, as options of the recipe."""
ENCODER_ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "grey levels": {"levels": 0},
    "SOAP (Adam at 0.001)": {"optimizer": "adam", "learning_rate": 1e-3},
    "whitening": {"whiten": False},
}
KIPF_METHODS = ("cswm", "cswm_no_edges", "cswm_no_slots", "cswm_pixel_loss", RECIPE)
ATARIARI_METHODS = ("random_cnn", "vae", "pixel_prediction", "cpc")
ATARIARI_ABLATIONS = ("static_dim", "global_tdim", "jsd_stdim", "stdim_c")


def leaderboard_rows(plan: Plan) -> list[Row]:
    """The recipe, beside the baseline and the sampler that Biza et al. use on each data set."""
    settings, rows = plan.settings, []
    for data in [*_atari(plan), *_grids(plan)]:
        other_sampler = "cswm_ta" if data.objects or data.policy else "cswm_er"
        chosen = [name for name in LEADERBOARD if name in settings.leaderboard.methods]
        chosen = [name for name in chosen if name != other_sampler]
        rows += biza.rows_of(plan, data, chosen, data.objects or settings.figures.slots)
    return rows


def encoder_rows(plan: Plan) -> list[Row]:
    """The encoder recipe and its controls, by each probe. The recipe whitens its own features."""
    return [
        plan_row(plan, data, method, probe=probe).model_copy(update={"swept": {"probe": probe}})
        for data, method, probe in product(_frames(plan), ENCODERS, PROBES)
        if (method, probe) != (ENCODER_RECIPE, "whitened")
    ]


def ablation_rows(plan: Plan) -> list[Row]:
    """Ranked on validation episodes, since an ablation is a way of choosing settings."""
    return [
        _variant(plan, data, RECIPE, options, without=without)
        for data, (without, options) in product(_atari(plan), ABLATIONS.items())
    ]


def encoder_ablation_rows(plan: Plan) -> list[Row]:
    """Each part is left out of a short training. The whole recipe is also run at other lengths."""
    full = plan.settings.centre_prediction.updates
    shortest, short = math.ceil(full / 8), math.ceil(full / 4)
    variants = [("nothing", full), *((part, short) for part in ENCODER_ABLATIONS)]
    rows = []
    for data, (part, n) in product(
        _frames(plan), dict.fromkeys([*variants, ("nothing", shortest)])
    ):
        options = ENCODER_ABLATIONS[part] | {"updates": n}
        rows.append(_variant(plan, data, ENCODER_RECIPE, options, without=part, updates=str(n)))
    return rows


def _variant(plan: Plan, data: Dataset, recipe: str, options: dict[str, Any], **labels: str) -> Row:
    method = method_named(recipe).with_options(**options)
    spec = run_spec(plan.settings, data, method, plan.settings.figures.slots * method.predicts)
    return plan_run_row(plan, data, spec, split="validation").model_copy(update={"swept": labels})


def planning_rows(plan: Plan) -> list[Row]:
    return [
        with_score(plan, row, data, "planning")
        for data in _grids(plan)
        for row in biza.rows_of(plan, data, GRID_METHODS, GRID_OBJECTS)
    ]


def three_bodies_rows(plan: Plan) -> list[Row]:
    return biza.rows_of(plan, three_bodies_dataset(plan), KIPF_METHODS, slots=3)


def baseline_rows(plan: Plan) -> list[Row]:
    return bvsdim.rows_of(plan, plan.settings.bvsdim.games, ATARIARI_METHODS + ATARIARI_ABLATIONS)


def _frames(plan: Plan) -> list[Dataset]:
    return [frames_dataset(plan, game) for game in plan.settings.bvsdim.games]


def _grids(plan: Plan) -> list[Dataset]:
    return [grid_dataset(plan, world, immovable=True) for world in biza.grid_worlds(plan)]


def _atari(plan: Plan) -> list[Dataset]:
    short = [short_atari_dataset(plan, game) for game in biza.short_games(plan)]
    return [*short, *biza.full_atari(plan)]


_table = partial(OutputDefinition, rule="table", in_paper=False)
_RANKED = f"{__name__}.world_models"

OUTPUTS = [
    _table(
        "leaderboard",
        "Our recipe beside the papers' methods",
        writer=f"{_RANKED}:write_leaderboard",
        rows=leaderboard_rows,
        row_order=lambda row: (
            row.dataset.endswith("_immovable"),
            row.dataset.endswith("_full"),
            row.dataset,
            LEADERBOARD.index(row.method),
        ),
    ),
    _table(
        "leaderboard_encoders",
        "Our encoder recipe beside the papers' encoders",
        writer=f"{__name__}.encoders:write_leaderboard",
        rows=encoder_rows,
        row_order=lambda row: (ENCODERS.index(row.method), PROBES.index(row.swept["probe"])),
    ),
    _table(
        "leaderboard_ablation",
        "Which parts of the recipe matter",
        writer=f"{_RANKED}:write_ablation",
        rows=ablation_rows,
        row_order=lambda row: (
            row.dataset.endswith("_full"),
            row.dataset,
            list(ABLATIONS).index(row.swept["without"]),
        ),
    ),
    _table(
        "leaderboard_encoders_ablation",
        "Which parts of the encoder recipe matter",
        writer=f"{__name__}.encoders:write_ablation",
        rows=encoder_ablation_rows,
        row_order=lambda row: (row.dataset, -int(row.swept["updates"])),
    ),
    _table(
        "planning",
        "Planning in the grid worlds",
        writer=f"{_RANKED}:write_planning",
        rows=planning_rows,
    ),
    _table(
        "three_bodies",
        "Kipf et al.'s three bodies and ablations",
        writer=f"{_RANKED}:write_three_bodies",
        rows=three_bodies_rows,
    ),
    _table(
        "baselines",
        "The baselines of Anand et al.",
        writer=f"{__name__}.atariari:write_baselines",
        rows=baseline_rows,
        when_unfinished="same_methods",
    ),
]
