"""Rule collect_long, for a Gymnasium environment."""

from pathlib import Path

from contrastlab.episodes.writer import collecting
from contrastlab.settings.bvsdim.jobs import GymCollectionJob
from contrastlab.steps.entry import run
from contrastlab.worlds.collect_gym import collect_gym_long


def main(job: GymCollectionJob, out: Path) -> None:
    """Collect frames for pretraining or for probing."""
    with collecting(out) as file:
        file.extend(collect_gym_long(job, file.so_far()))


if __name__ == "__main__":
    run(main)
