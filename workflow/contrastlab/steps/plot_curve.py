"""Rules plot_loss and plot_agent."""

from pathlib import Path
from typing import Literal

import pandas as pd

from contrastlab.report.curves import draw_learning_curve, draw_loss_curve
from contrastlab.steps.entry import run


def main(kind: Literal["loss", "agent"], curve: Path, title: str, out: Path) -> None:
    """Draw a run's loss curve, or an agent's learning curve."""
    draw = draw_loss_curve if kind == "loss" else draw_learning_curve
    draw(pd.read_csv(curve), title, out)


if __name__ == "__main__":
    run(main)
