"""Rule figure1."""

from pathlib import Path

from contrastlab.data.reader import read_parts
from contrastlab.report.frame_figures import draw_worlds
from contrastlab.report.style import COLUMN, figure
from contrastlab.steps.entry import run
from contrastlab.storage.arrays import write_arrays


def main(episodes: list[Path], npz: Path, pictures: list[Path]) -> None:
    """Draw an early frame of each data set's first episode."""
    firsts = [next(read_parts(path, 1)) for path in episodes]
    frames = {first.about["dataset"]: first.frames[1] for first in firsts}
    write_arrays(npz, frames)
    with figure(pictures, COLUMN, COLUMN / len(frames) + 0.2) as drawn:
        draw_worlds(drawn, frames)


if __name__ == "__main__":
    run(main)
