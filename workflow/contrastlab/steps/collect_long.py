"""Rule collect_long."""

from pathlib import Path

from contrastlab.data.atari.lives import collect_long
from contrastlab.data.writer import collecting
from contrastlab.settings.bvsdim.jobs import FramesSpec
from contrastlab.steps.entry import run


def main(job: FramesSpec, out: Path) -> None:
    """Collect one game's frames for pretraining, or for probing."""
    with collecting(out) as file:
        file.extend(collect_long(job, stored=file.so_far("details/emulator")))


if __name__ == "__main__":
    run(main)
