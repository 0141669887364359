"""Episodes as people save them: any names, axes, types and containers."""

import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest

import contrastlab as cl
from tests.samples import walker, write_authors_layout


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


PIXELS = {
    "uint8": lambda x: x,
    "int64": lambda x: x.astype(np.int64),
    "float to 1": lambda x: x / 255,
    "half to 1": lambda x: (x / 255).astype(np.float16),
    "float to 255": lambda x: x.astype(np.float32),
    "12 bits": lambda x: x.astype(np.uint16) * 16,
    "16 bits, big-endian": lambda x: (x.astype(np.uint16) * 257).astype(">u2"),
    "by column": np.asfortranarray,
}
ACTIONS = {
    "int": lambda a: a,
    "float": lambda a: a.astype(np.float32),
    "bool": lambda a: a.astype(bool),
    "column": lambda a: a[..., None],
    "one-hot": lambda a: np.eye(2)[a],
    "after each frame": lambda a: np.pad(a, [(0, 0), (0, 1)], constant_values=-1),
    "before each frame": lambda a: np.pad(a, [(0, 0), (1, 0)], constant_values=-1),
    "as Dreamer": lambda a: np.pad(np.eye(2)[a], [(0, 0), (1, 0), (0, 0)]),
}
KEYS = [("frames", "actions"), ("obs", "action"), ("Frames", "Actions"), ("image", "act")]


def one_file(save):
    def write(arrays):
        save("all.npz", **arrays)
        return "all.npz"

    return write


def hdf5(arrays):
    with h5py.File("all.hdf5", "w") as file:
        file.update(arrays)
    return "all.hdf5"


def each_episode(arrays):
    episodes = zip(*arrays.values(), strict=True)
    return enumerate((dict(zip(arrays, one, strict=True)) for one in episodes), 8)


def groups(arrays):
    with h5py.File("groups.h5", "w") as file:
        for number, episode in each_episode(arrays):
            file.create_group(f"data/demo_{number}").update(episode)
    return "groups.h5"


def npz_folder(arrays):
    Path("folder").mkdir()
    for number, episode in each_episode(arrays):
        np.savez(f"folder/{number}.npz", **episode, reward=np.zeros(3))
    return "folder"


def npy_folder(arrays):
    Path("folder").mkdir()
    for name, array in arrays.items():
        np.save(f"folder/{name}.npy", array)
    return "folder"


CONTAINERS = [
    one_file(np.savez),
    one_file(np.savez_compressed),
    hdf5,
    groups,
    npz_folder,
    npy_folder,
]


@pytest.mark.parametrize("channels", ["first", "last", "none"])
@pytest.mark.parametrize("write", CONTAINERS)
@pytest.mark.parametrize("case", range(8))
def test_episodes_read_back_equal(case, write, channels):
    rng = np.random.default_rng([case, CONTAINERS.index(write), len(channels)])
    count, time, height, width = rng.integers([2, 5, 13, 13], [6, 16, 30, 30])
    depth = 1 if channels == "none" else rng.choice([1, 3])
    frames = rng.integers(256, size=(count, time, depth, height, width), dtype=np.uint8)
    actions, states = rng.integers(2, size=(count, time - 1)), rng.normal(size=(count, time, 3))
    stored = {"first": frames, "last": np.moveaxis(frames, 2, 4), "none": frames[:, :, 0]}[channels]
    values = [*PIXELS.values()][case](stored), ACTIONS[rng.choice([*ACTIONS])](actions)
    arrays = dict(zip(KEYS[rng.integers(4)], values, strict=True))

    found = cl.read_episodes(write(arrays | {"states": states}))
    assert np.array_equal(found.frames, np.concatenate(frames))
    assert np.array_equal(found.observation_actions(), actions)
    assert np.array_equal(found.observation_states(), states)
    assert found.action_count == 2


def test_one_colour_episode_is_not_many_grey_ones():
    frames = np.random.default_rng(0).integers(256, size=(15, 64, 64, 3), dtype=np.uint8)
    np.save("one.npy", frames)
    found = cl.read_episodes("one.npy")
    assert (found.lengths.tolist(), found.action_count) == ([15], 1)
    assert np.array_equal(found.frames, frames.transpose(0, 3, 1, 2))


@pytest.mark.parametrize(("flag", "marked"), [("is_first", [0, 4]), ("dones", [3, 9])])
def test_flags_divide_one_long_array(flag, marked):
    flags = np.isin(np.arange(10), marked)
    np.savez("a.npz", obs=np.zeros((10, 8, 8, 3), "u1"), action=np.arange(1, 11), **{flag: flags})
    found = cl.read_episodes("a.npz", action_timing="after_frame")
    assert found.lengths.tolist() == [4, 6]
    assert found.actions.tolist() == [1, 2, 3, -1, 5, 6, 7, 8, 9, -1]
    assert cl.read_episodes("a.npz", action_timing="before_frame").actions[:3].tolist() == [2, 3, 4]


def test_scale_of_pixels_is_that_of_the_whole_file():
    np.savez(
        "a.npz", frames=np.array([1.0, 200])[:, None, None, None, None] * np.ones((5, 8, 8, 3))
    )
    assert np.unique(cl.read_episodes("a.npz").frames).tolist() == [1, 200]


def test_continuous_actions_are_kept_and_stored():
    actions = np.random.default_rng(0).normal(size=(4, 6, 2)).astype(np.float32)
    np.savez("a.npz", frames=np.zeros((4, 7, 8, 8, 3), "u1"), actions=actions)
    cl.write_episodes("ours.h5", cl.read_episodes("a.npz"))
    assert np.array_equal(cl.read_episodes("ours.h5").observation_actions(), actions)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"frames": None, "cam": np.zeros(3)}, r"named as frames.*cam \(float64, shape \(3,\)\)"),
        ({"actions": None, "u": np.zeros(3)}, "named as actions.*keys.actions: u.*actions: none"),
        ({"frames": None, "obs": np.ones((9, 9, 9)), "rgb": np.ones((9, 9, 9))}, "obs or rgb"),
        ({"frames": np.full((20, 11, 8, 8, 3), -0.5)}, "pixels run from -0.5"),
        ({"frames": np.full((20, 11, 8, 8, 3), np.nan)}, "pixels run from nan"),
        ({"frames": np.zeros((20, 11))}, r"frames are images.*\(20, 11\)"),
        ({"frames": np.zeros((20, 4, 9, 9)), "actions": None}, "TCHW or NTHW.*layout: NTHW"),
        ({"frames": np.array([np.ones(2), np.ones(3)], object)}, "differ in length"),
        ({"actions": np.zeros((20, 7), int)}, r"starts with \(20, 10\) or \(20, 11\)"),
        ({"actions": np.full((20, 10), -2)}, "numbered from 0.*actions: continuous"),
        ({"actions": np.full((20, 10), 3e9)}, "below 65,536"),
        ({"actions": np.full((20, 10), np.inf)}, "finite"),
        ({"states": np.zeros((20, 10, 2))}, r"states .* starts with \(20, 11\)"),
    ],
)
def test_unclear_arrays_are_named(changes, message):
    arrays = {"frames": np.zeros((20, 11, 8, 8, 3), np.uint8), "actions": np.ones((20, 10), int)}
    np.savez("a.npz", **{k: v for k, v in (arrays | changes).items() if v is not None})
    with pytest.raises(cl.ContrastlabError, match=f"(?s)a.npz.*{message}"):
        cl.read_episodes("a.npz")


def test_what_is_no_array_file_is_named():
    np.save("short.npy", np.zeros((9, 8, 8, 3), np.uint8))
    Path("short.npy").write_bytes(Path("short.npy").read_bytes()[:-9])
    Path("a.pkl").write_bytes(pickle.dumps([1]))
    Path("text.npz").write_text("hello")
    Path("empty").mkdir()
    for name, message in [
        ("short.npy", "cut short"),
        ("a.pkl", "save it with np.savez"),
        ("text.npz", "damaged, or is not"),
        ("empty", "holds no image, video or array"),
    ]:
        with pytest.raises(cl.ContrastlabError, match=f"^{name}.*{message}"):
            cl.read_episodes(name)


@pytest.mark.parametrize("channels_last", [False, True])
def test_authors_layout_comes_back_in_numeric_order(channels_last):
    write_authors_layout("theirs.h5", ours := walker())
    with h5py.File("theirs.h5", "r+") as file:
        for group in file.values() if channels_last else ():
            for name in ("obs", "next_obs"):
                group[name] = np.moveaxis(group.pop(name), 1, 3)
    theirs = cl.read_episodes("theirs.h5")
    assert theirs.frames.tobytes() == ours.frames[ours.observation_frames()].tobytes()
    assert np.array_equal(cl.read_episodes("theirs.h5", actions="none").frames, theirs.frames)
    assert np.array_equal(theirs.observation_actions(), ours.observation_actions())
    assert np.array_equal(theirs.observation_states(), ours.observation_states())


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("3/next_state_ids", None, "episode 3, it has next_obs, and no next_state_ids"),
        ("3/next_obs", 0.5, "episode 3, next_obs is not obs one action later"),
        ("3/action", 3e9, "below 65,536"),
    ],
)
def test_flaw_in_the_authors_layout_is_named(name, value, message):
    write_authors_layout("theirs.h5", walker())
    with h5py.File("theirs.h5", "r+") as file:
        shape = file.pop(name).shape
        if value is not None:
            file[name] = np.full(shape, value)
    with pytest.raises(cl.ContrastlabError, match=f"theirs.h5.*{message}"):
        cl.read_episodes("theirs.h5")


def test_episodes_refuse_channels_last_and_too_many_actions():
    def made(shape, count):
        return cl.Episodes(np.zeros(shape, np.uint8), np.array([0, -1]), None, np.array([2]), count)

    with pytest.raises(cl.ContrastlabError, match="channels last"):
        made((2, 64, 64, 3), 1)
    with pytest.raises(cl.ContrastlabError, match="limit is 65,536"):
        made((2, 3, 64, 64), 3 * 10**9)
