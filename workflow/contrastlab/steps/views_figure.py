"""Rule views_figure."""

from pathlib import Path

from contrastlab.report.bvsdim.views_figure import draw_views
from contrastlab.steps.entry import run
from contrastlab.storage.arrays import read_arrays, write_arrays


def main(sample: Path, preset: str, npz: Path, pictures: list[Path]) -> None:
    """Draw an anchor and its views under each method."""
    arrays = read_arrays(sample)
    write_arrays(npz, arrays)
    draw_views(arrays, preset, pictures)


if __name__ == "__main__":
    run(main)
