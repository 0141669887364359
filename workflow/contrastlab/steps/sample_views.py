"""Rule sample_views."""

from pathlib import Path

import numpy as np
import torch

from contrastlab.data.reader import read_episodes
from contrastlab.data.splits import read_splits
from contrastlab.methods.infomax.views import build_views
from contrastlab.settings.bvsdim.jobs import ViewSampleSpec
from contrastlab.steps.entry import run
from contrastlab.storage.arrays import write_arrays
from contrastlab.training.batches import FramePool

ANCHORS = 256


def main(job: ViewSampleSpec, episodes: Path, splits: Path, out: Path) -> None:
    """Build each method's views of one batch. Keep the first, and the share of pixels changed."""
    data, rng = read_episodes(episodes), torch.Generator().manual_seed(0)
    pool = FramePool.by_episode(read_splits(splits).frames(data, "train"), before=1, after=1)
    rows = pool.batches(ANCHORS, rng)[0]
    arrays, changed = {}, []
    for method, recipe in job.recipes.items():
        anchors, views = build_views(recipe, torch.from_numpy(data.frames), rows, rng)
        arrays[method] = torch.cat([anchors[:1], views[:, 0]])[:, 0].numpy()
        changed.append(np.mean((views != anchors).numpy()))
    about = {"game": job.game, "anchors": ANCHORS, "methods": list(job.recipes), "changed": changed}
    write_arrays(out, arrays | {name: np.array(value) for name, value in about.items()})


if __name__ == "__main__":
    run(main)
