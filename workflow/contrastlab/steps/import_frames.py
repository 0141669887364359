"""Rule collect_long, for the user's file or folder."""

from pathlib import Path

from contrastlab.data.importing import import_collection
from contrastlab.data.writer import write_episodes
from contrastlab.settings.bvsdim.jobs import ImportedFramesSpec
from contrastlab.steps.entry import run


def main(job: ImportedFramesSpec, out: Path) -> None:
    """Make the frames for pretraining or for probing."""
    write_episodes(out, import_collection(job))


if __name__ == "__main__":
    run(main)
