"""Rule collect_whole, for a grid world."""

from pathlib import Path

from contrastlab.episodes.writer import collecting
from contrastlab.settings.jobs import GridJob
from contrastlab.steps.entry import run
from contrastlab.worlds.collect_grid import collect_grid


def main(job: GridJob, out: Path) -> None:
    """Collect one split of a grid world."""
    with collecting(out) as file:
        file.extend(collect_grid(job, start=len(file.so_far())))


if __name__ == "__main__":
    run(main)
