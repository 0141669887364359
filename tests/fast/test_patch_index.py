import numpy as np
import torch

from contrastlab.data.writer import write_episodes
from contrastlab.fast.observations import DenseObservations, PatchObservations
from contrastlab.fast.patch_index import GEOMETRIES, index_patches, read_index, write_patch_index
from contrastlab.interface.transitions import Transitions
from tests.samples import noise, run_spec, walker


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
    write_patch_index("medium", data, index)
    loaded = Transitions.read(run_spec(), data, index, torch.device("cpu"))
    loaded.choose_path()
    return read_index(index), loaded._episodes, loaded.observations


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
