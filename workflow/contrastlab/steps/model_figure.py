"""Rule model_figure."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from contrastlab.report import frame_figures, latent_figures, words
from contrastlab.report.style import COLUMN, figure
from contrastlab.settings.jobs import ReportJob
from contrastlab.steps.entry import run
from contrastlab.storage.arrays import Arrays, read_arrays, write_arrays


class Layout(NamedTuple):
    pick: Callable[[Arrays], Arrays]
    """What the figure takes of each model's arrays."""
    draw: Callable[[Figure, Arrays], None]
    height: float
    key: str


FIGURE2 = Layout(
    latent_figures.pick_moves,
    latent_figures.draw_moves,
    3.3,
    "Points are codes of test states, and lines predicted moves. The share is that of the "
    "slot's variance which the object's cell explains.",
)
FIGURE5 = Layout(
    lambda arrays: arrays, frame_figures.draw_decoded, 4.3, "10-step predictions, decoded."
)
FIGURE7 = Layout(
    latent_figures.pick_maps,
    latent_figures.draw_maps,
    3.2,
    "Each slot's map of one test state, from 0 (dark) to 1, and its codes of test states.",
)


def main(job: ReportJob, views: list[Path], npz: Path, pictures: list[Path]) -> None:
    """Draw Figure 2, 5 or 7 from a file of arrays for each model, and write what it draws."""
    pick, draw, height, key = globals()[job.name.upper()]  # by name: see VARIANTS
    picked = [pick(read_arrays(path)) for path in views]
    arrays = {name: np.stack([each[name] for each in picked]) for name in picked[0]}
    arrays["models"] = np.array([words.model(row.method, row.beta) for row in job.rows])
    write_arrays(npz, arrays)
    note = " ".join([key, f"Seed {job.rows[0].seeds[0]}.", *words.origin(job)])
    with figure(pictures, COLUMN, height, note) as drawn:
        draw(drawn, arrays)


if __name__ == "__main__":
    run(main)
