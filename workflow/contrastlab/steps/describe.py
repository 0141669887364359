"""Rule describe."""

from pathlib import Path

from contrastlab.data.reader import read_frames, read_without_frames
from contrastlab.data.summary import SUMMARY, summarise
from contrastlab.progress import log
from contrastlab.report.contact_sheet import draw_contact_sheet, shown_frames
from contrastlab.steps.entry import run
from contrastlab.storage.files import write_json


def main(episodes: Path, title: str, summary: Path, sheet: Path) -> None:
    """Write a split's summary and contact sheet."""
    split = read_without_frames(episodes)
    facts = summarise(split)
    caption = f"{title}: {facts['episodes']:,} episodes"
    if facts["distinct_starts"]:
        caption += f", {facts['distinct_starts']:,} distinct starts"
    if facts["warmup"]:
        caption += (
            f", {facts['share_kept']:.0%} of attempts kept, "
            f"{split.about['policy']} warm-up of {facts['warmup']['mean']:.0f} steps on average"
        )
    log.info(caption)
    write_json(summary, SUMMARY, facts)
    shown = shown_frames(split.spans())
    frames = dict(zip(shown, read_frames(episodes, shown.values()), strict=True))
    draw_contact_sheet(frames, caption, sheet)


if __name__ == "__main__":
    run(main)
