"""Pictures of training."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import EngFormatter

from contrastlab.report.style import figure

SMOOTHING = 50  # games


def draw_loss_curve(curve: pd.DataFrame, title: str, path: Path) -> None:
    """A panel for each term of the loss, from the columns step, term and value."""
    terms = curve.groupby("term", sort=False)
    with figure([path], 3.2 * len(terms), 2.6) as drawn:
        drawn.suptitle(title)
        panels = drawn.subplots(1, len(terms), squeeze=False)[0]
        for axes, (term, points) in zip(panels, terms, strict=True):
            axes.plot(points["step"], points["value"])
            scale = "log" if (points["value"] > 0).all() else "linear"
            axes.set(xlabel="Training step", ylabel=f"Loss: {term}", yscale=scale)


def draw_agent_curve(curve: pd.DataFrame, title: str, path: Path) -> None:
    """The score of each game that an agent finished, from the columns step and score."""
    with figure([path], 5, 3) as drawn:
        axes = drawn.subplots()
        axes.set(title=title, xlabel="Agent step", ylabel="Score")
        if curve.empty:
            axes.text(0.5, 0.5, "No game was finished", ha="center")
            return
        mean = curve["score"].rolling(SMOOTHING, min_periods=1).mean()
        axes.plot(curve["step"], curve["score"], ".", alpha=0.3, markersize=3, label="One game")
        axes.plot(curve["step"], mean, label=f"Mean of the last {SMOOTHING}")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(loc="upper left")
