"""Rule collect_whole, for a Gymnasium environment."""

from pathlib import Path

from contrastlab.episodes.writer import collecting
from contrastlab.settings.jobs import GymJob
from contrastlab.steps.entry import run
from contrastlab.worlds.collect_gym import collect_gym


def main(job: GymJob, out: Path) -> None:
    """Collect one split for a world model."""
    with collecting(out) as file:
        file.extend(collect_gym(job, start=len(file.so_far())))


if __name__ == "__main__":
    run(main)
