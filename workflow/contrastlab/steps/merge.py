"""Rule merge."""

from pathlib import Path

from contrastlab.data.reader import read_episodes
from contrastlab.data.writer import write_episodes
from contrastlab.steps.entry import run


def main(shards: list[Path], out: Path) -> None:
    """Join the shards of a split, in order."""
    write_episodes(out, map(read_episodes, shards))


if __name__ == "__main__":
    run(main)
