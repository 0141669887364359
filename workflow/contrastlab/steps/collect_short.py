"""Rule collect_whole, for a short Atari set."""

from pathlib import Path

from contrastlab.data.atari.short import collect_short
from contrastlab.data.writer import collecting
from contrastlab.settings.jobs import ShortAtariSpec
from contrastlab.steps.entry import run


def main(job: ShortAtariSpec, out: Path) -> None:
    """Collect one split of a short Atari set."""
    with collecting(out) as file:
        file.extend(collect_short(job, start=len(file.so_far())))


if __name__ == "__main__":
    run(main)
