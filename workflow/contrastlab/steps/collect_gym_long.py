"""Rule collect_long, for a Gymnasium environment."""

from pathlib import Path

from contrastlab.data.gym import collect_gym_long
from contrastlab.data.writer import collecting
from contrastlab.settings.bvsdim.jobs import GymFramesSpec
from contrastlab.steps.entry import run


def main(job: GymFramesSpec, out: Path) -> None:
    """Collect frames for pretraining or for probing."""
    with collecting(out) as file:
        file.extend(collect_gym_long(job, file.so_far()))


if __name__ == "__main__":
    run(main)
