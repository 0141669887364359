"""The style of all figures."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrastlab.storage.files import atomic_write

COLUMN = 3.4  # inches. The paper's figures are drawn at the size of one column of a page.
PALETTE = sns.color_palette("colorblind")
GREY = "0.45"
MARKERS = "osD^v<>"

# Markers differ too, for print without colour.
LOOKS = {
    "cswm": {"color": PALETTE[0], "marker": "o"},
    "cswm_many": {"color": PALETTE[0], "marker": "o"},
    "cswm_ta": {"color": PALETTE[1], "marker": "s"},
    "cswm_er": {"color": PALETTE[3], "marker": "D"},
    "srn": {"color": PALETTE[2], "marker": "^"},
    "world_model_ae": {"color": PALETTE[4], "marker": "v"},
}


def plain(text: str) -> str:
    """Keeps Matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")


@contextmanager
def new_figure(
    paths: Sequence[Path], width: float, height: float, note: str = ""
) -> Iterator[Figure]:
    """Gives a figure that is saved when the block ends. Sizes are in inches."""
    with (
        sns.axes_style("whitegrid"),
        sns.plotting_context("paper", font_scale=0.8),
        sns.color_palette(PALETTE),
        # Publishers refuse the Type 3 fonts that are the default.
        matplotlib.rc_context({"pdf.fonttype": 42, "lines.markersize": 3}),
    ):
        drawn = Figure(figsize=(width, height), layout="constrained")
        yield drawn
        if note:
            lines = plain(textwrap.fill(note, int(21 * width)))
            drawn.text(0.5, 0, lines, ha="center", va="top", size=6, color=GREY)
        for path in paths:
            with atomic_write(path) as scratch:
                drawn.savefig(scratch, dpi=300 if width <= COLUMN else 150, bbox_inches="tight")


def legend_above(drawn: Figure, most_columns: int = 4) -> None:
    """Draws one legend for all panels."""
    entries = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in drawn.axes)
    handles = {name: handle for of_panel in entries for handle, name in of_panel}
    columns = max(min(len(handles), most_columns), 1)
    drawn.legend(
        handles.values(), handles, loc="outside upper center", ncols=columns, frameon=False
    )


def line_with_interval(axes: Axes, points: pd.DataFrame, x: str, y: str, **look: Any) -> None:
    """Draws the column `y` along `x`, in a band from `ci_low` to `ci_high`."""
    band = points["ci_low"], points["ci_high"]
    axes.fill_between(points[x], *band, color=look["color"], alpha=0.18, lw=0)
    axes.plot(points[x], points[y], **look)
