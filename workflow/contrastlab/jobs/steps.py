"""Maps each step (a kind of job) to its entry point, and to the code that it loads dynamically."""

from contrastlab.config.datasets import BUILT_IN
from contrastlab.config.methods import ENCODERS, METHODS, WORLD_MODELS
from contrastlab.config.scores import SCORES
from contrastlab.jobs.stored_specs import PLUGIN, step_of

_FOR_SCORES = ["api.evaluation:encode", "api.evaluation:rollout", "api.data:labels"]
_WORLDS = [f"worlds.{name}" for name in BUILT_IN]
_VIEWS = [f"methods.{one.place}" for one in ENCODERS.values() if one.place.startswith("infomax:")]
_STEPS = {
    "train_agent": ["training.a3c:write_agent"],
    "download_agent": ["data.atari.published:download_agent"],
    "collect": ["data.atari.full:write_shard", "data.atari.full:merge_shards"],
    "collect_short": ["data.atari.short:write_short_split"],
    "collect_long": ["data.atari.lives:write_atari_frames"],
    "collect_grid": ["data.grid_worlds:write_grid_split"],
    "collect_bodies": ["data.three_bodies:write_bodies_split"],
    "collect_gym": ["data.gym:write_gym_split", *_WORLDS],
    "collect_gym_long": ["data.gym:write_gym_frames", *_WORLDS],
    "import_episodes": ["data.importing:write_imported_split"],
    "import_frames": ["data.importing:write_imported_frames"],
    "divide": ["data.splits:choose_splits"],
    "index_patches": ["fast.patch_index:write_patch_index"],
    "train_supervised": ["evaluation.supervised:write_predictions"],
    "train_decoder": ["evaluation.decoding:write_decoder"],
    "score": ["evaluation.ranking:write_ranking"],
    "probe": ["evaluation.probes:write_probe"],
    "plan": ["evaluation.planning:write_planning"],
    "reach_goals": ["evaluation.goals:write_goals", *_WORLDS],
    "probe_codes": ["evaluation.code_probes:write_code_probe"],
    "score_supervised": ["evaluation.supervised:write_supervised_scores"],
    "measure": ["evaluation.measures:write_measure", *_FOR_SCORES],
    "tune": ["evaluation.tuning:write_choice"],
    "embed": ["evaluation.samples:write_latents"],
    "decode": ["evaluation.decoding:write_decoded"],
    "sample_views": ["evaluation.samples:write_view_sample", *_VIEWS],
}
# These steps do not hash their code into an output path, so they need no revision.
_UNVERSIONED_STEPS = {
    "merge": ["data.atari.full:merge_shards"],
    "compare": ["records.page:write_comparison"],
    "page": ["records.page:write_report"],
}


def _full_names(steps: dict[str, list[str]]) -> dict[str, list[str]]:
    return {step: [f"contrastlab.{name}" for name in code] for step, code in steps.items()}


_TRAIN = "contrastlab.interface.trainings:write_model"
# A user's code may call these, and may be a part of any method that has parts.
_PARTS = "time_aligned episodic SOAP warmup_cosine whitening info_nce"
_FOR_USERS = [f"contrastlab:{name}" for name in _PARTS.split()]
_FOR_USERS += ["contrastlab:Decoder", "contrastlab:frame_decoder"]

RESULT_STEPS = {
    **_full_names(_STEPS),
    **{
        f"measure/{name}": ["contrastlab.evaluation.measures:write_measure", one.code]
        for name, one in SCORES.items()
    },
    **{step_of(name, name in WORLD_MODELS): [_TRAIN, one.code] for name, one in METHODS.items()},
    **{
        step_of(PLUGIN, kind is WORLD_MODELS): [
            *(_TRAIN, *_FOR_USERS),
            *(one.code for one in kind.values() if one.parts),
        ]
        for kind in (WORLD_MODELS, ENCODERS)
    },
}
"""The steps whose results are named by a revision of their code. Each method has its own step."""
RESULT_STEPS[step_of(PLUGIN, predicts=True)] += ["contrastlab:InverseDynamics"]
RESULT_STEPS[step_of("cswm_own", predicts=True)] += _FOR_USERS
_ALL_STEPS = RESULT_STEPS | _full_names(_UNVERSIONED_STEPS)
# So that a new method, data set or score renames no other's results.
_REGISTRIES = ["config.methods.WORLD_MODELS", "config.methods.ENCODERS", "config.scores.SCORES"]
_REGISTRIES += ["config.datasets.BUILT_IN"]
_OF_ENCODERS = ["interface.encoders.EncoderMethod", "interface.encoders.Frames"]
_OF_ENCODERS += ["networks.encoder.Encoder", "fast.encoder.FastEncoder"]
_OF_WORLD_MODELS = ["interface.world_models.WorldModelMethod", "interface.transitions.Transitions"]
_OF_WORLD_MODELS += ["networks.world_model.WorldModel", "fast.world_model.FastWorldModel"]


def code_of_step(step: str) -> list[str]:
    """Returns `module:name` of the entry point, and then of the code that it loads dynamically.

    The step of a table or figure is the `module:name` of its writer.
    """
    return _ALL_STEPS.get(step) or ["contrastlab.report.writer:write_output", step]


def left_out_of(step: str) -> tuple[str, ...]:
    """Returns the names whose code a step can reach, but that cannot change its result."""
    names = _REGISTRIES * (step in RESULT_STEPS)
    if code_of_step(step)[0] == _TRAIN:
        names += _OF_WORLD_MODELS if step.startswith("pretrain/") else _OF_ENCODERS
    return tuple(f"contrastlab.{name}" for name in names)
