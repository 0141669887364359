"""An anchor and its views under each method."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_dilation

from contrastlab.config.methods import recipe
from contrastlab.report import words as common
from contrastlab.report.bvsdim import words
from contrastlab.report.style import COLUMN, figure
from contrastlab.storage.arrays import Arrays

ROWS = ["Anchor", "First view", "Second view", "Changed pixels"]
FEW = 0.02


def draw_views(arrays: Arrays, preset: str, paths: Sequence[Path]) -> None:
    methods = arrays["methods"].tolist()
    note = (
        f"{words.game(str(arrays['game']))}. Each share is the mean over the views of "
        f"{arrays['anchors']} training frames. The last row marks where a view differs from its "
        f"anchor, with a margin of one pixel where the changes are few. {common.preset(preset)}"
    )
    width = 2 * COLUMN + 0.2
    with figure(paths, width, 0.5 + 5.2 * width / max(len(methods), 6), note) as drawn:
        panels = drawn.subplots(len(ROWS), len(methods), squeeze=False)
        for column, method, share in zip(panels.T, methods, arrays["changed"], strict=True):
            frames = arrays[method]
            for axes, frame in zip(column, frames, strict=False):
                axes.imshow(frame, cmap="gray", vmin=0, vmax=255)
            changed = (frames[1:] != frames[0]).any(0)
            marks = binary_dilation(changed, np.ones((3, 3))) if changed.mean() < FEW else changed
            column[-1].imshow(marks, cmap="Reds", vmin=0, vmax=1.2)
            column[0].set_title(_title(method), size=6.5)
            column[-1].set_xlabel(f"{share:.{2 if share < 0.1 else 0}%}")
            for axes in column:
                axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, row in zip(panels[:, 0], ROWS, strict=True):
            axes.set_ylabel(row)


def _title(method: str) -> str:
    """The loss is left out, as it does not change the views."""
    name, ratio = words.method(method), recipe(method).ratio
    if not method.startswith("bvsdim"):
        return name
    return f"{name.partition(' ')[0]},\n" + (f"ratio {ratio:g}" if ratio else "consecutive")
