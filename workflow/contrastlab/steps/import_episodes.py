"""Rule collect_whole, for the user's file."""

from pathlib import Path

from contrastlab.data.importing import import_split
from contrastlab.data.writer import write_episodes
from contrastlab.settings.jobs import ImportSpec
from contrastlab.steps.entry import run


def main(job: ImportSpec, out: Path) -> None:
    """Make one split for a world model."""
    write_episodes(out, import_split(job))


if __name__ == "__main__":
    run(main)
