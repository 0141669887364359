import numpy as np
import torch

from contrastlab.cswm.dense import DenseObservations
from contrastlab.cswm.patches import PatchObservations
from contrastlab.cswm.run import load_training_data
from contrastlab.data.writer import write_episodes
from contrastlab.fast.patch_index import GEOMETRIES, index_patches, read_index
from contrastlab.steps import index_patches as step
from tests.samples import noise, run_job, walker


def test_one_pixel_tells_patches_apart():
    frames = np.zeros((300, 3, 50, 50), np.uint8)
    frames[299, 2, 22, 22] = 1
    index = index_patches([frames], GEOMETRIES["medium"])
    # Row and column 22 lie within 4 pixels of the cells 3, 4 and 5.
    assert len(index.patches) == 1 + 3 * 3
    assert not index.ids[:299].any()
    assert np.argwhere(index.ids[299]).tolist() == [[r, c] for r in (3, 4, 5) for c in (3, 4, 5)]


def stored(episodes, folder):
    data, index = folder / "episodes.h5", folder / "patches.h5"
    write_episodes(data, [episodes])
    step.main("medium", data, index)
    return read_index(index), *load_training_data(run_job(), data, [index], torch.device("cpu"))


def test_stored_index_stands_in_for_the_frames(tmp_path):
    index, outline, observations = stored(walker(), tmp_path)
    np.testing.assert_equal(index, index_patches([walker().frames], GEOMETRIES["medium"]))
    assert isinstance(observations, PatchObservations)
    assert not outline.frames.any(), "the pixels were not read"


def test_frames_that_do_not_repeat_are_not_indexed(tmp_path):
    index, episodes, observations = stored(noise(), tmp_path)
    assert index is None
    assert isinstance(observations, DenseObservations)
    assert np.array_equal(episodes.frames, noise().frames)
