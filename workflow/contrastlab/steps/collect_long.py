"""Rule collect_long."""

from pathlib import Path

from contrastlab.episodes.store import write_episodes
from contrastlab.settings.bvsdim.jobs import CollectionJob
from contrastlab.steps.entry import run
from contrastlab.worlds.collect_long import collect_long


def main(job: CollectionJob, out: Path) -> None:
    """Collect one game's frames for pretraining, or for probing."""
    write_episodes(out, collect_long(job))


if __name__ == "__main__":
    run(main)
