"""Rebuilds papers on contrastive state representations, from the emulator to the tables.

The names here are all of the package that is public: see docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from contrastlab.api.data import collect, labels, read_episodes, write_episodes, write_minari
    from contrastlab.api.evaluation import (
        draw_slots,
        encode,
        planning_success,
        predict,
        probe,
        rank,
        rollout,
    )
    from contrastlab.api.models import load_run, pretrain, save_run, train
    from contrastlab.data.episodes import Episodes
    from contrastlab.errors import ContrastlabError
    from contrastlab.methods.cswm.negatives import episodic, time_aligned
    from contrastlab.methods.encoder import EncoderMethod
    from contrastlab.methods.world_model import WorldModelMethod
    from contrastlab.training.batches import Index, Shape

__all__ = [
    "ContrastlabError",
    "EncoderMethod",
    "Episodes",
    "Index",
    "Shape",
    "WorldModelMethod",
    "collect",
    "draw_slots",
    "encode",
    "episodic",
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
    "train",
    "write_episodes",
    "write_minari",
]

_MODULES = {
    "ContrastlabError": "errors",
    "EncoderMethod": "methods.encoder",
    "Episodes": "data.episodes",
    "WorldModelMethod": "methods.world_model",
    **dict.fromkeys(["Index", "Shape"], "training.batches"),
    **dict.fromkeys(["episodic", "time_aligned"], "methods.cswm.negatives"),
    **dict.fromkeys(["collect", "labels", "read_episodes"], "api.data"),
    **dict.fromkeys(["write_episodes", "write_minari"], "api.data"),
    **dict.fromkeys(["load_run", "pretrain", "save_run", "train"], "api.models"),
}


def __getattr__(name: str) -> Any:
    """On first use, as Snakemake imports the package at every parse, and must not load torch."""
    if name not in __all__:
        raise AttributeError(f"module 'contrastlab' has no attribute {name!r}")
    return getattr(import_module(f"contrastlab.{_MODULES.get(name, 'api.evaluation')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
