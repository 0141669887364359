"""Rule collect_whole, for a grid world."""

from pathlib import Path

from contrastlab.episodes.store import write_episodes
from contrastlab.settings.jobs import GridJob
from contrastlab.steps.entry import run
from contrastlab.worlds.collect_grid import collect_grid


def main(job: GridJob, out: Path) -> None:
    """Collect one split of a grid world."""
    write_episodes(out, collect_grid(job))


if __name__ == "__main__":
    run(main)
