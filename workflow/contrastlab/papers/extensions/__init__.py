"""Tables that neither paper has: our own recipe, planning, and the field's other baselines."""

from functools import partial
from itertools import product
from typing import Any

from contrastlab.config.schema import Settings
from contrastlab.config.sections import GRID_OBJECTS, NCESettings
from contrastlab.config.sources import overlay
from contrastlab.jobs.datasets import (
    Dataset,
    grid_dataset,
    short_atari_dataset,
    three_bodies_dataset,
)
from contrastlab.jobs.encoders import plan_encoder_row
from contrastlab.jobs.evaluations import with_planning
from contrastlab.jobs.graph import Plan
from contrastlab.jobs.outputs import OutputDefinition, Row
from contrastlab.jobs.world_models import plan_world_model_row, world_model_spec
from contrastlab.papers import bvsdim
from contrastlab.papers import negative_sampling as biza

RECIPE = "cswm_nce"
ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "rollout": {"loss": {"rollout": False}},
    "time-aligned term": {"loss": {"time_aligned_weight": 0}},
    "within-episode term": {"loss": {"within_episode_weight": 0}},
    "SOAP (Adam at 0.002)": {"optimizer": "adam", "learning_rate": 2e-3},
    "schedule and clipping": {"schedule": False},
}
"""What each row of the ablation goes without, as changes to the settings `cswm_nce`."""
KIPF_METHODS = ("cswm", "cswm_no_edges", "cswm_no_slots", "cswm_pixel_loss")
ATARIARI_METHODS = ("random_cnn", "vae", "pixel_prediction", "cpc")
ATARIARI_ABLATIONS = ("static_dim", "global_tdim", "jsd_stdim", "stdim_c")


def leaderboard_rows(plan: Plan) -> list[Row]:
    """The recipe, beside the baseline and the sampler that Biza et al. use on each data set."""
    settings, rows = plan.settings, []
    for data in _atari(plan):
        methods = ("cswm", "cswm_er" if data.policy else "cswm_ta", RECIPE)
        chosen = [method for method in methods if method in settings.leaderboard.methods]
        rows += biza.rows_of(plan, data, chosen, settings.figures.slots)
    return rows


def ablation_rows(plan: Plan) -> list[Row]:
    """Ranked on validation episodes, since an ablation is a way of choosing settings."""
    rows = []
    for data, (without, changes) in product(_atari(plan), ABLATIONS.items()):
        settings = _with_recipe(plan.settings, changes)
        spec = world_model_spec(settings, data, RECIPE, settings.figures.slots)
        row = plan_world_model_row(plan, data, spec, split="validation")
        rows.append(row.model_copy(update={"swept": {"without": without}}))
    return rows


def planning_rows(plan: Plan) -> list[Row]:
    grids = (grid_dataset(plan, world, immovable=True) for world in biza.grid_worlds(plan))
    return [
        with_planning(plan, row, data)
        for data in grids
        for row in biza.rows_of(plan, data, ["cswm", "cswm_er", RECIPE], GRID_OBJECTS)
    ]


def three_bodies_rows(plan: Plan) -> list[Row]:
    return biza.rows_of(plan, three_bodies_dataset(plan), KIPF_METHODS, slots=3)


def baseline_rows(plan: Plan) -> list[Row]:
    pairs = product(plan.settings.bvsdim.games, ATARIARI_METHODS + ATARIARI_ABLATIONS)
    return [plan_encoder_row(plan, game, method) for game, method in pairs]


def _atari(plan: Plan) -> list[Dataset]:
    short = [short_atari_dataset(plan, game) for game in biza.short_games(plan)]
    return [*short, *biza.full_atari(plan)]


def _with_recipe(settings: Settings, changes: dict[str, Any]) -> Settings:
    recipe = NCESettings.model_validate(overlay(settings.cswm_nce.model_dump(), changes))
    return settings.model_copy(update={"cswm_nce": recipe})


_table = partial(OutputDefinition, rule="table", in_paper=False)
_RANKED = f"{__name__}.world_models"

OUTPUTS = [
    _table(
        "leaderboard",
        "Our recipe beside the papers' methods",
        writer=f"{_RANKED}:write_leaderboard",
        rows=leaderboard_rows,
        settings=(*biza.SHORT_SETTINGS, *biza.FULL_SETTINGS, "cswm_nce", "figures"),
        row_order=lambda row: (row.dataset.endswith("_full"), row.dataset, row.method == RECIPE),
    ),
    _table(
        "leaderboard_ablation",
        "Which parts of the recipe matter",
        writer=f"{_RANKED}:write_ablation",
        rows=ablation_rows,
        settings=(*biza.SHORT_SETTINGS, *biza.FULL_SETTINGS, "cswm_nce", "figures"),
        row_order=lambda row: (
            row.dataset.endswith("_full"),
            row.dataset,
            list(ABLATIONS).index(row.swept["without"]),
        ),
    ),
    _table(
        "planning",
        "Planning in the grid worlds",
        writer=f"{_RANKED}:write_planning",
        rows=planning_rows,
        settings=(*biza.GRID_SETTINGS, "cswm_nce", "planning"),
    ),
    _table(
        "three_bodies",
        "Kipf et al.'s three bodies and ablations",
        writer=f"{_RANKED}:write_three_bodies",
        rows=three_bodies_rows,
        settings=(*biza.MODEL_SETTINGS, "three_bodies"),
    ),
    _table(
        "baselines",
        "The baselines of Anand et al.",
        writer=f"{__name__}.atariari:write_baselines",
        rows=baseline_rows,
        settings=bvsdim.SETTINGS,
        when_unfinished="same_methods",
    ),
]
