"""Rule describe."""

from pathlib import Path

from contrastlab.episodes.store import read_episodes
from contrastlab.episodes.summary import SUMMARY, summarise
from contrastlab.files import write_json
from contrastlab.progress import log
from contrastlab.report.contact_sheet import draw_contact_sheet
from contrastlab.steps.entry import run


def main(episodes: Path, summary: Path, sheet: Path) -> None:
    """Write a split's summary and contact sheet."""
    split = read_episodes(episodes)
    facts = summarise(split)
    caption = (
        f"{split.about['dataset']}, {split.about['split']}: {facts['episodes']:,} episodes, "
        f"{facts['distinct_starts']:,} distinct starts"
    )
    if facts["warmup"]:
        caption += (
            f", {facts['share_kept']:.0%} of attempts kept, "
            f"{split.about['policy']} warm-up of {facts['warmup']['mean']:.0f} steps on average"
        )
    log.info(caption)
    write_json(summary, SUMMARY, facts)
    draw_contact_sheet(split, caption, sheet)


if __name__ == "__main__":
    run(main)
