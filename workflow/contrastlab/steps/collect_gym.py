"""Rule collect_whole, for a Gymnasium environment."""

from pathlib import Path

from contrastlab.data.gym import collect_gym
from contrastlab.data.writer import collecting
from contrastlab.settings.jobs import GymSpec
from contrastlab.steps.entry import run


def main(job: GymSpec, out: Path) -> None:
    """Collect one split for a world model."""
    with collecting(out) as file:
        file.extend(collect_gym(job, start=len(file.so_far())))


if __name__ == "__main__":
    run(main)
