"""Rule collect_whole, for the user's file."""

from pathlib import Path

from contrastlab.episodes.importing import import_split
from contrastlab.episodes.writer import write_episodes
from contrastlab.settings.jobs import ImportJob
from contrastlab.steps.entry import run


def main(job: ImportJob, out: Path) -> None:
    """Make one split for a world model."""
    write_episodes(out, import_split(job))


if __name__ == "__main__":
    run(main)
