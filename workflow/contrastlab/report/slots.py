"""A picture of what each slot of a model attends to."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contrastlab.report.style import new_figure


def draw_slot_maps(frames: NDArray[np.uint8], maps: NDArray[np.floating], path: Path) -> None:
    """Draws a row for each frame (count, channels, height, width): it, and each slot's map.

    Brighter cells move the slot's code further when they are hidden.
    """
    count, slots = maps.shape[:2]
    height, width = frames.shape[2:]
    with new_figure([path], max(1.1 * (slots + 1), 3), 1.1 * count * height / width + 0.3) as drawn:
        panels = drawn.subplots(count, slots + 1, squeeze=False)
        for row, frame, of_frame in zip(panels, frames, maps, strict=True):
            image = (frame[:3] if len(frame) >= 3 else frame[:1].repeat(3, 0)).transpose(1, 2, 0)
            for axes in row:
                axes.imshow(image, extent=(0, width, height, 0))
                axes.set_axis_off()
            for axes, of_slot, top in zip(row[1:], of_frame, maps.max((0, 2, 3)), strict=True):
                look = {"cmap": "inferno", "alpha": 0.7, "vmin": 0, "vmax": top or 1}
                axes.imshow(of_slot, extent=(0, width, height, 0), **look)
        for number, axes in enumerate(panels[0]):
            axes.set_title(f"Slot {number}" if number else "Frame")
