"""Rule collect_whole, for a short Atari set."""

from pathlib import Path

from contrastlab.episodes.writer import collecting
from contrastlab.settings.jobs import ShortAtariJob
from contrastlab.steps.entry import run
from contrastlab.worlds.collect_short import collect_short


def main(job: ShortAtariJob, out: Path) -> None:
    """Collect one split of a short Atari set."""
    with collecting(out) as file:
        file.extend(collect_short(job, start=len(file.so_far())))


if __name__ == "__main__":
    run(main)
