"""Rule collect_long."""

from pathlib import Path

from contrastlab.episodes.writer import collecting
from contrastlab.settings.bvsdim.jobs import CollectionJob
from contrastlab.steps.entry import run
from contrastlab.worlds.collect_long import collect_long


def main(job: CollectionJob, out: Path) -> None:
    """Collect one game's frames for pretraining, or for probing."""
    with collecting(out) as file:
        file.extend(collect_long(job, stored=file.so_far("details/emulator")))


if __name__ == "__main__":
    run(main)
