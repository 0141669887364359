"""The style of all figures."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import matplotlib
import matplotlib.style
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrastlab.config.sections import suggest
from contrastlab.config.styles import STYLES, user_styles
from contrastlab.errors import ContrastlabError
from contrastlab.report.latex import figure_to_latex
from contrastlab.storage.files import atomic_write, write_text

COLUMN = 3.4  # inches. The paper's figures are drawn at the size of one column of a page.
# Okabe and Ito's colours, which readers with each kind of colour blindness can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#000000", "#56B4E9", "#CC79A7", "#D55E00"]
PALETTE = [f"C{number}" for number in range(len(COLOURS))]
"""Places in the cycle of colours, so that a user's style can replace them."""
BLUE, ORANGE, GREEN, BLACK, SKY, PINK, _ = PALETTE
GREY = "0.45"
MARKERS = "osD^v<>P"

# Markers differ too, for print without colour.
LOOKS: dict[str, dict[str, Any]] = {
    "cswm": {"color": BLUE, "marker": "o"},
    "cswm_many": {"color": BLUE, "marker": "o"},
    "cswm_ta": {"color": GREEN, "marker": "s"},
    "cswm_er": {"color": ORANGE, "marker": "D"},
    "srn": {"color": BLACK, "marker": "^"},
    "world_model_ae": {"color": SKY, "marker": "v"},
}


def plain(text: str) -> str:
    """Keeps Matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")


@contextmanager
def new_figure(
    paths: Sequence[Path], width: float, height: float, caption: str = ""
) -> Iterator[Figure]:
    """Gives a figure that is saved when the block ends. Sizes are in inches.

    The caption goes beside it, in NAME_caption.txt and, for a PDF, in NAME_figure.tex.
    """
    with (
        sns.axes_style("whitegrid"),
        sns.plotting_context("paper", font_scale=0.8),
        sns.color_palette(COLOURS),
        # Publishers refuse the Type 3 fonts that are the default.
        matplotlib.rc_context({"pdf.fonttype": 42, "lines.markersize": 3}),
    ):
        matplotlib.rcParams["savefig.dpi"] = 300 if width <= COLUMN else 150
        _use_styles()
        drawn = Figure(figsize=(width, height), layout="constrained")
        yield drawn
        for path in paths:
            if caption:
                write_text(caption_file(path), f"{caption}\n")
            if caption and path.suffix == ".pdf":
                label = path.parent.name if path.stem == "plot" else path.stem  # an experiment's
                latex = figure_to_latex(path.name, caption, label, wide=width > COLUMN)
                write_text(path.with_name(f"{path.stem}_figure.tex"), latex)
            with atomic_write(path) as scratch:
                drawn.savefig(scratch, bbox_inches="tight")


def _use_styles() -> None:
    for style in user_styles(os.getenv(STYLES, "").splitlines()):
        try:
            matplotlib.style.use(style)
        except OSError as error:
            fix = suggest(style, matplotlib.style.available)
            raise ContrastlabError(f"style: {style} is no file and no style; {fix}") from error


def fit_within(axes: Axes, highest: float, axis: Literal["x", "y"] = "y") -> None:
    """Fits an axis to the data, but no further than a score can go, though an interval may."""
    axes.autoscale(axis=axis)
    low, high = getattr(axes, f"get_{axis}lim")()
    margin = 0.03 * (min(high, highest) - max(low, 0))
    axes.set(**{f"{axis}lim": (max(low, -margin), min(high, highest + margin))})


def caption_file(picture: Path) -> Path:
    return picture.with_name(f"{picture.stem}_caption.txt")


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
