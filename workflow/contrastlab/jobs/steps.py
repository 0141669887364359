"""Maps each step (a kind of job) to its entry point, and to the code that it loads dynamically."""

from contrastlab.config.methods import ENCODER_METHODS, PLUGIN, PLUGIN_BASES, WORLD_MODEL_METHODS

_NEGATIVES = "methods.cswm.negatives"
_STEPS = {
    "train_agent": ["methods.a3c:write_agent"],
    "collect": ["data.atari.full:write_shard", "data.atari.full:merge_shards"],
    "collect_short": ["data.atari.short:write_short_split"],
    "collect_long": ["data.atari.lives:write_atari_frames"],
    "collect_grid": ["data.grid_worlds:write_grid_split"],
    "collect_bodies": ["data.three_bodies:write_bodies_split"],
    "collect_gym": ["data.gym:write_gym_split"],
    "collect_gym_long": ["data.gym:write_gym_frames"],
    "import_episodes": ["data.importing:write_imported_split"],
    "import_frames": ["data.importing:write_imported_frames"],
    "divide": ["data.splits:choose_splits"],
    "index_patches": ["fast.patch_index:write_patch_index"],
    "train_supervised": ["evaluation.supervised:write_predictions"],
    "train_decoder": ["evaluation.decoding:write_decoder"],
    "score": ["evaluation.ranking:write_ranking"],
    "probe": ["evaluation.probes:write_probe"],
    "plan": ["evaluation.planning:write_planning"],
    "probe_codes": ["evaluation.code_probes:write_code_probe"],
    "score_supervised": ["evaluation.supervised:write_supervised_scores"],
    "tune": ["evaluation.tuning:write_choice"],
    "embed": ["evaluation.samples:write_latents"],
    "decode": ["evaluation.decoding:write_decoded"],
    "sample_views": ["evaluation.samples:write_view_sample", "methods.infomax.losses"],
}
# These steps do not hash their code into an output path, so they need no revision.
_UNVERSIONED_STEPS = {
    "merge": ["data.atari.full:merge_shards"],
    "describe": ["report.diagnostics:describe_data"],
    "plot_loss": ["report.diagnostics:draw_loss_curve"],
    "plot_agent": ["report.diagnostics:draw_agent_curve"],
    "compare": ["records.page:write_comparison"],
    "page": ["records.page:write_report"],
}


def world_model_step(method: str) -> str:
    return "train_autoencoder" if method == "world_model_ae" else f"train_cswm/{method}"


def encoder_step(method: str) -> str:
    return f"pretrain/{method}"


def _full_names(steps: dict[str, list[str]]) -> dict[str, list[str]]:
    return {step: [f"contrastlab.{name}" for name in code] for step, code in steps.items()}


RESULT_STEPS = {
    **_full_names(_STEPS),
    **{
        world_model_step(name): ["contrastlab.methods.world_model:write_world_model", info.code]
        for name, info in WORLD_MODEL_METHODS.items()
    },
    **{
        encoder_step(name): ["contrastlab.methods.encoder:write_encoder", info.code]
        for name, info in ENCODER_METHODS.items()
    },
}
"""The steps whose results are named by a revision of their code. Each method has its own step."""
# A custom sampler may call these.
RESULT_STEPS[world_model_step("cswm_own")] += [
    f"contrastlab.{_NEGATIVES}:{name}" for name in ("time_aligned", "episodic")
]
# A plugin may build on any of these methods.
_BASES = {"bvsdim", "bvsdim_noise"}.union(*PLUGIN_BASES.values())
RESULT_STEPS[world_model_step(PLUGIN)] += [
    info.code for name, info in WORLD_MODEL_METHODS.items() if name in _BASES
]
RESULT_STEPS[encoder_step(PLUGIN)] += [
    info.code for name, info in ENCODER_METHODS.items() if name in _BASES
]
_ALL_STEPS = RESULT_STEPS | _full_names(_UNVERSIONED_STEPS)


def code_of_step(step: str) -> list[str]:
    """Returns `module:name` of the entry point, and then of the code that it loads dynamically.

    The step of a table or figure is the `module:name` of its writer.
    """
    return _ALL_STEPS.get(step) or ["contrastlab.report.writer:write_output", step]
