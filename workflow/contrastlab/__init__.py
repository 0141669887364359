"""Rebuilds papers on contrastive state representations, from the emulator to the tables.

The names here are all of the package that is public: see docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from contrastlab.api.data import collect, labels, read_episodes, write_episodes, write_minari
    from contrastlab.api.evaluation import draw_slots, encode, predict, probe, rank, rollout
    from contrastlab.api.models import load_run, pretrain, save_run, train
    from contrastlab.api.planning import draw_plans, draw_rollouts, planning_success
    from contrastlab.data.episodes import Episodes
    from contrastlab.errors import ContrastlabError
    from contrastlab.fast.decoder import Decoder
    from contrastlab.interface.encoders import EncoderMethod, FrameBatch, Frames
    from contrastlab.interface.transitions import Transitions
    from contrastlab.interface.world_models import WorldModelMethod
    from contrastlab.jobs.specs import RunSpec
    from contrastlab.methods.cswm_nce import NCE
    from contrastlab.methods.inverse_dynamics import InverseDynamics
    from contrastlab.networks.architecture import Architecture
    from contrastlab.networks.encoder import frame_decoder
    from contrastlab.training.batches import Index, Shape
    from contrastlab.training.device import to_device
    from contrastlab.training.losses import info_nce
    from contrastlab.training.negatives import episodic, time_aligned
    from contrastlab.training.schedule import warmup_cosine
    from contrastlab.training.soap import SOAP
    from contrastlab.training.whitening import whitening

__all__ = [
    "NCE",
    "SOAP",
    "Architecture",
    "ContrastlabError",
    "Decoder",
    "EncoderMethod",
    "Episodes",
    "FrameBatch",
    "Frames",
    "Index",
    "InverseDynamics",
    "RunSpec",
    "Shape",
    "Transitions",
    "WorldModelMethod",
    "collect",
    "draw_plans",
    "draw_rollouts",
    "draw_slots",
    "encode",
    "episodic",
    "frame_decoder",
    "info_nce",
    "labels",
    "load_run",
    "planning_success",
    "predict",
    "pretrain",
    "probe",
    "rank",
    "read_episodes",
    "rollout",
    "save_run",
    "time_aligned",
    "to_device",
    "train",
    "warmup_cosine",
    "whitening",
    "write_episodes",
    "write_minari",
]

_EXPORTS = {
    "api.data": "collect labels read_episodes write_episodes write_minari",
    "api.evaluation": "draw_slots encode predict probe rank rollout",
    "api.models": "load_run pretrain save_run train",
    "api.planning": "draw_plans draw_rollouts planning_success",
    "data.episodes": "Episodes",
    "errors": "ContrastlabError",
    "fast.decoder": "Decoder",
    "interface.encoders": "EncoderMethod FrameBatch Frames",
    "interface.transitions": "Transitions",
    "interface.world_models": "WorldModelMethod",
    "jobs.specs": "RunSpec",
    "methods.cswm_nce": "NCE",
    "methods.inverse_dynamics": "InverseDynamics",
    "networks.architecture": "Architecture",
    "networks.encoder": "frame_decoder",
    "training.batches": "Index Shape",
    "training.device": "to_device",
    "training.losses": "info_nce",
    "training.negatives": "episodic time_aligned",
    "training.schedule": "warmup_cosine",
    "training.soap": "SOAP",
    "training.whitening": "whitening",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    """On first use, as Snakemake imports the package at every parse, and must not load torch."""
    if name not in _MODULES:
        raise AttributeError(f"module 'contrastlab' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"contrastlab.{_MODULES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
