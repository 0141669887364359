"""The one look of every picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import seaborn as sns
from matplotlib.figure import Figure

from contrastlab.files import atomic


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure, in inches, that is saved when the block ends. It needs no screen."""
    with (
        sns.axes_style("whitegrid"),
        sns.plotting_context("paper"),
        sns.color_palette("colorblind"),
    ):
        drawn = Figure(figsize=(width, height), layout="constrained")
        yield drawn
        with atomic(path) as scratch:
            drawn.savefig(scratch, dpi=150, bbox_inches="tight")
