"""Rule collect_long, for the user's file or folder."""

from pathlib import Path

from contrastlab.episodes.importing import import_collection
from contrastlab.episodes.writer import write_episodes
from contrastlab.settings.bvsdim.jobs import ImportedCollectionJob
from contrastlab.steps.entry import run


def main(job: ImportedCollectionJob, out: Path) -> None:
    """Make the frames for pretraining or for probing."""
    write_episodes(out, import_collection(job))


if __name__ == "__main__":
    run(main)
