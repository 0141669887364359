"""Rules plot_loss and plot_agent."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Literal

import pandas as pd

from contrastlab.steps.entry import run


def main(kind: Literal["loss", "agent"], curve: Path, title: str, out: Path) -> None:
    """Draw a run's loss curve, or an agent's learning curve."""
    draw = resolve_name(f"contrastlab.report.curves:draw_{kind}_curve")
    draw(pd.read_csv(curve), title, out)


if __name__ == "__main__":
    run(main)
