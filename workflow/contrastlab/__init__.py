"""Rebuilds papers on contrastive state representations, from the emulator to the tables.

The names here are all of the package that is public: see docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from contrastlab.api import (
        collect,
        encode,
        load_run,
        pretrain,
        rank,
        read_episodes,
        save_run,
        train,
        write_episodes,
    )
    from contrastlab.data.episodes import Episodes
    from contrastlab.errors import ContrastlabError
    from contrastlab.methods.cswm.negatives import episodic, time_aligned
    from contrastlab.training.batches import Index, Shape

__all__ = [
    "ContrastlabError",
    "Episodes",
    "Index",
    "Shape",
    "collect",
    "encode",
    "episodic",
    "load_run",
    "pretrain",
    "rank",
    "read_episodes",
    "save_run",
    "time_aligned",
    "train",
    "write_episodes",
]

_LIGHTER = {
    "ContrastlabError": "errors",
    "Episodes": "data.episodes",
    **dict.fromkeys(["Index", "Shape"], "training.batches"),
    **dict.fromkeys(["episodic", "time_aligned"], "methods.cswm.negatives"),
}


def __getattr__(name: str) -> Any:
    """On first use, as Snakemake imports the package at every parse, and must not load torch."""
    if name not in __all__:
        raise AttributeError(f"module 'contrastlab' has no attribute {name!r}")
    return getattr(import_module(f"contrastlab.{_LIGHTER.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
