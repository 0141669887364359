"""Rule index_patches."""

from pathlib import Path

from contrastlab.data.reader import read_frames, read_sample, read_without_frames
from contrastlab.fast.patch_index import (
    GEOMETRIES,
    SAMPLE,
    index_patches,
    patches_repeat,
    write_index,
)
from contrastlab.progress import log
from contrastlab.settings.jobs import ExtractorName
from contrastlab.steps.entry import run


def main(extractor: ExtractorName, episodes: Path, out: Path) -> None:
    """Number the distinct patches of a split, holding few of its frames at a time."""
    if not patches_repeat(read_sample(episodes, SAMPLE)):
        log.info("the frames hardly repeat, so they are not indexed")
        write_index(out, None)
        return
    parts = read_frames(episodes, read_without_frames(episodes).spans())
    index = index_patches(parts, GEOMETRIES[extractor])
    log.info("%d of %d patches are distinct", len(index.patches), index.ids.size)
    write_index(out, index)


if __name__ == "__main__":
    run(main)
