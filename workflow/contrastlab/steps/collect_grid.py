"""Rule collect_whole, for a grid world."""

from pathlib import Path

from contrastlab.data.grid_worlds import collect_grid
from contrastlab.data.writer import collecting
from contrastlab.settings.jobs import GridSpec
from contrastlab.steps.entry import run


def main(job: GridSpec, out: Path) -> None:
    """Collect one split of a grid world."""
    with collecting(out) as file:
        file.extend(collect_grid(job, start=len(file.so_far())))


if __name__ == "__main__":
    run(main)
