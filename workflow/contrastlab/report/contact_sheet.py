"""A look at a data set's frames."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contrastlab.report.style import figure

ROWS = 8
COLUMNS = 12
GAP = 2  # white pixels around a frame


def shown_frames(spans: list[range]) -> dict[int, range]:
    """The first frames of evenly spaced episodes, by episode."""
    return {n: spans[n][:COLUMNS] for n in np.linspace(0, len(spans) - 1, ROWS).astype(int)}


def draw_contact_sheet(episodes: Mapping[int, NDArray[np.uint8]], title: str, path: Path) -> None:
    """An episode a row, with its frames from left to right."""
    count, margins = max(map(len, episodes.values())), [(0, 0)] + [(GAP // 2, GAP // 2)] * 2
    tiles = np.stack(
        [np.pad(e, [(0, count - len(e)), *margins], constant_values=255) for e in episodes.values()]
    )
    tiles = tiles[:, :, : 3 if tiles.shape[2] >= 3 else 1]  # of stacked frames, the first
    rows, _, channels, height, width = tiles.shape
    sheet = tiles.transpose(0, 3, 1, 4, 2).reshape(rows * height, -1, channels)

    with figure([path], 0.8 * max(count, 4) + 0.6, 0.8 * rows * height / width + 0.7) as drawn:
        axes = drawn.subplots()
        axes.imshow(sheet.repeat(3 // channels, 2), extent=(0, count, rows, 0))
        axes.set_aspect(height / width)
        axes.set_xticks(np.arange(count) + 0.5, map(str, range(count)))
        axes.set_yticks(np.arange(rows) + 0.5, map(str, episodes))
        axes.set(title=title, xlabel="Frame", ylabel="Episode")
        axes.grid(visible=False)
