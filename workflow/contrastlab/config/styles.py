"""Finds the user's styles for figures, without importing Matplotlib."""

import os
from collections.abc import Sequence
from pathlib import Path

STYLES = "CONTRASTLAB_STYLES"
"""The variable through which the setting `style` reaches whatever draws."""


def user_styles(named: Sequence[str]) -> list[str]:
    """Returns the user's matplotlibrc, as Matplotlib would find it, and then `named`."""
    usual = Path(os.getenv("XDG_CONFIG_HOME") or "~/.config", "matplotlib")
    given, folder = Path(os.getenv("MATPLOTLIBRC", ".")), os.getenv("MPLCONFIGDIR") or usual
    places = [Path("matplotlibrc"), given, given / "matplotlibrc", Path(folder, "matplotlibrc")]
    found = [path.absolute() for path in map(Path.expanduser, places) if path.is_file()]
    return [*map(str, found[:1]), *(os.path.expanduser(name) for name in named)]  # noqa: PTH111


def pass_on_styles(named: Sequence[str]) -> None:
    os.environ[STYLES] = "\n".join(named)
