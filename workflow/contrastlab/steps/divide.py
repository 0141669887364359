"""Rule divide."""

from functools import partial
from pathlib import Path

from contrastlab.data.reader import read_frames, read_without_frames
from contrastlab.data.splits import divide, write_splits
from contrastlab.progress import log
from contrastlab.settings.bvsdim.jobs import SplittingSpec
from contrastlab.steps.entry import run

FEW = 0.1


def main(job: SplittingSpec, episodes: Path, setting: str, out: Path) -> None:
    """Choose a collection's splits, and the variables and test frames of its probes."""
    outline = read_without_frames(episodes)
    division = divide(job, outline, partial(read_frames, episodes), setting)
    sizes = ", ".join(f"{len(numbers)} {split}" for split, numbers in division.episodes.items())
    log.info("episodes: %s, %d too short", sizes, division.too_short)
    kept = sum(outline.lengths[numbers].sum() for numbers in division.episodes.values())
    if kept < FEW * len(outline.frames):
        message = "only %d of %d frames are in episodes long enough: lower %s to keep more"
        log.warning(message, kept, len(outline.frames), setting)
    if division.variables:
        counts = len(division.variables), len(division.entropies), len(division.duplicates)
        log.info("%d of %d variables are probed; %d test frames are duplicates", *counts)
    write_splits(out, division)


if __name__ == "__main__":
    run(main)
