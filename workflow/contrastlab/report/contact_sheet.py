"""A look at a data set's frames."""

from pathlib import Path

import numpy as np

from contrastlab.episodes.episodes import Episodes
from contrastlab.report.style import figure

ROWS = 8
COLUMNS = 12
GAP = 2  # white pixels around a frame


def draw_contact_sheet(episodes: Episodes, title: str, path: Path) -> None:
    """Evenly spaced episodes, one a row, with their first frames from left to right."""
    shown = np.unique(np.linspace(0, len(episodes) - 1, ROWS).astype(int))
    columns = np.arange(min(COLUMNS, int(episodes.lengths.min())))
    firsts = np.cumsum(episodes.lengths) - episodes.lengths
    tiles = episodes.frames[firsts[shown, None] + columns]
    tiles = np.pad(tiles, [(0, 0)] * 3 + [(GAP // 2, GAP // 2)] * 2, constant_values=255)
    _, _, channels, height, width = tiles.shape
    sheet = tiles.transpose(0, 3, 1, 4, 2).reshape(len(shown) * height, -1, channels)

    with figure([path], 0.8 * len(columns) + 0.6, 0.8 * len(shown) * height / width + 0.7) as drawn:
        axes = drawn.subplots()
        axes.imshow(sheet, interpolation="nearest", extent=(0, len(columns), len(shown), 0))
        axes.set_aspect(height / width)
        axes.set_xticks(columns + 0.5, map(str, columns))
        axes.set_yticks(np.arange(len(shown)) + 0.5, map(str, shown))
        axes.set(title=title, xlabel="Frame", ylabel="Episode")
        axes.grid(visible=False)
