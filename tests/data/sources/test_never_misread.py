"""Whatever its layout, borders, timing and types, a file is read exactly or refused."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import contrastlab as cl
from contrastlab.cli import main
from tests.data.sources.doubts import offered, read_entry, read_with_answers

SIDE = 14


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pictures(rng, length, channels, smooth):
    shape = (channels, SIDE, SIDE)
    if smooth:
        frames = rng.integers(20, 200, shape) + rng.integers(20, size=(length, *shape))
    else:
        frames = rng.integers(256, size=(length, *shape))
    frames[:, 0, 0, :2] = 0, 255
    return frames.astype(np.uint8)


ACTIONS = {
    "discrete": lambda rng, steps: rng.integers(5, size=steps),
    "buttons": lambda rng, steps: np.r_[
        [[0, 0, 0]], rng.integers(2, size=(steps - 2, 3)), [[1] * 3]
    ],
    "torque": lambda rng, steps: rng.normal(size=(steps, 1)).astype(np.float32),
    "joints": lambda rng, steps: rng.normal(size=(steps, 4)).astype(np.float32),
}
PIXELS = [
    (lambda x: x, [0, 255]),
    (lambda x: x.astype(np.int32), [0, 255]),
    (lambda x: (x / 255).astype(np.float32), [0, 1]),
    (lambda x: x / 127.5 - 1, [-1, 1]),
    (lambda x: x / 255 - 0.5, [-0.5, 0.5]),
    (lambda x: x.astype(np.uint16) * 257, [0, 65535]),
]
# The name of an array, its role, and its values in episode number e of n frames.
MARKS = [
    ("is_first", "starts", lambda e, n: np.arange(n) == 0),
    ("new_game", "starts", lambda e, n: np.arange(n) == 0),
    ("dones", "ends", lambda e, n: np.arange(n) == n - 1),
    ("game_over", "ends", lambda e, n: 1.0 * (np.arange(n) == n - 1)),
    ("not_done", "continues", lambda e, n: 1.0 * (np.arange(n) < n - 1)),
    ("traj", "episode_ids", lambda e, n: np.full(n, 7 + e)),
    ("name", "episode_ids", lambda e, n: np.full(n, f"run {e}".encode())),
    ("t", "steps", lambda e, n: np.arange(n)),
    ("seconds", "steps", lambda e, n: np.arange(1, n + 1) ** 1.5 / 30),
    ("step_type", "steps", lambda e, n: np.r_[0, [1] * (n - 2), 2]),
]
TABLES = [
    np.array,
    np.cumsum,
    lambda n: n - 1,
    lambda n: np.cumsum(n) - n,
    lambda n: np.cumsum(n)[:-1],
]
BORDERS = ["rows", "time first", "files", "marks", "table", "padded", "vector"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def written(seed):
    """Writes a file, and returns its path, its episodes, and the lines that are true of it."""
    rng, border = np.random.default_rng(seed), BORDERS[seed % len(BORDERS)]
    lengths = rng.integers(6, 15, 6)
    if border in ("rows", "time first"):
        lengths[:] = lengths[0]
    if border == "vector":  # two environments of three episodes
        lengths[3:] = rng.permutation(lengths[:3])
    # Nothing in noise without marks shows that time comes first.
    smooth = border == "time first" or rng.random() < 0.5
    axes, (stored, pixel_range) = pick(rng, ["HWC", "CHW", "HW"]), pick(rng, PIXELS)
    channels, draw = 1 if axes == "HW" else pick(rng, [1, 3, 4]), pick(rng, [*ACTIONS.values()])
    timing = pick(rng, ["after_frame", "before_frame"] + [None] * (border in BORDERS[:3]))
    truth = {"pixel_range": pixel_range, "action_timing": timing, "autoreset": "same_step"}
    episodes, parts = [], []
    for length in lengths:
        frames, actions = pictures(rng, length, channels, smooth), draw(rng, length - 1)
        rewards = rng.normal(size=length - 1).astype(np.float32)
        episodes.append((frames, actions, rewards))
        if timing:
            place = 0 if timing == "before_frame" else length - 1
            spare = draw(rng, 3)[1] * (seed % 3 > 0)
            actions, rewards = np.insert(actions, place, spare, 0), np.insert(rewards, place, 0)
        moved = {"CHW": frames, "HWC": np.moveaxis(frames, 1, 3), "HW": frames[:, 0]}[axes]
        parts.append({"obs": stored(moved), "action": actions, "reward": rewards})

    def joined(join):
        return {key: join([part[key] for part in parts]) for key in parts[0]}

    if border == "files":
        Path("in").mkdir()
        for number, part in enumerate(parts):
            np.savez(f"in/{number}.npz", **part)
        return "in", episodes, truth | {"layout": f"T{axes}"}
    if border in ("marks", "vector"):
        name, role, marks = pick(rng, MARKS)
        truth[f"keys.{role}"] = name
        for number, part in enumerate(parts):
            part[name] = marks(number, lengths[number])
    if border in ("rows", "time first"):
        lead = "NT" if border == "rows" else "TN"
        arrays = joined(lambda each: np.stack(each, lead.index("N")))
    elif border == "vector":
        lead = "TN"
        arrays = joined(lambda each: np.stack([*map(np.concatenate, (each[:3], each[3:]))], 1))
    elif border == "padded":
        lead, steps = "NT", np.arange(16)
        arrays = joined(lambda each: np.stack([np.resize(a, (16, *a.shape[1:])) for a in each]))
        role = pick(rng, ["lengths", "mask"])
        arrays["valid"] = lengths if role == "lengths" else steps < lengths[:, None]
        truth[f"keys.{role}"] = "valid"
    else:
        lead, arrays = "T", joined(np.concatenate)
    if border == "table":
        arrays["index"], truth["keys.lengths"] = pick(rng, TABLES)(lengths), "index"
    if rng.random() < 0.5:
        np.savez_compressed(path := "in.npz", **arrays)
    else:
        with h5py.File(path := "in.h5", "w") as file:
            file.update(arrays)
    return path, episodes, truth | {"layout": lead + axes}


def assert_exact(found, episodes):
    assert found.lengths.tolist() == [len(frames) for frames, _, _ in episodes]
    for number, (frames, actions, rewards) in enumerate(episodes):
        one = found.episode(number)
        assert np.array_equal(one.frames, frames)
        assert np.array_equal(one.observation_actions()[0], actions)
        assert np.array_equal(one.rewards[:-1], rewards)


@pytest.mark.parametrize("seed", range(210))
def test_file_is_read_exactly_once_each_doubt_is_answered(seed):
    path, episodes, truth = written(seed)
    assert_exact(read_with_answers(path, truth)[0], episodes)


@pytest.mark.parametrize("seed", range(len(BORDERS)))
def test_entry_that_inspect_prints_reads_it_exactly(seed, capsys):
    path, episodes, truth = written(seed)
    read_with_answers(path, truth)
    assert not main(["inspect", "mine"])
    entry = capsys.readouterr().out.partition("datasets:")[2].partition("\n\n")[0]
    assert "layout:" in entry
    assert_exact(read_entry(f"datasets:{entry}"), episodes)


def long_array(**more):
    rng = np.random.default_rng(0)
    frames = np.concatenate([pictures(rng, 10, 3, smooth=True) for _ in range(4)])
    np.savez("a.npz", obs=frames, action=np.zeros(40, int), **more)
    return "a.npz"


@pytest.mark.parametrize(
    ("steps", "line", "lengths"),
    [
        ([8, 18, 28, 38], {"autoreset": "next_step"}, [10] * 4),
        ([10, 20, 30], {"keys.starts": "done"}, [10] * 4),
        ([36, 37, 38, 39], {"skip": ["done"]}, [40]),
        ([36, 37, 38, 39], {"autoreset": "none"}, [37]),
    ],
)
def test_flag_that_is_not_on_last_frames_is_a_doubt(steps, line, lengths):
    found, asked = read_with_answers(long_array(done=np.isin(np.arange(40), steps)), line)
    assert (found.lengths.tolist(), asked) == (lengths, [*line])


def test_skipped_array_is_a_doubt_only_if_it_could_mark_episodes(caplog):
    noise = np.random.default_rng(0).normal(size=(40, 2))
    assert len(cl.read_episodes(long_array(value=noise[:, 0], speed=noise, gain=np.ones(40)))) == 1
    assert "skipped arrays: value, speed, gain" in caplog.text
    path = long_array(lives=np.arange(40) // 15)
    assert read_with_answers(path, {"skip": ["lives"]})[1] == ["skip"]
    with pytest.raises(cl.ContrastlabError, match="interleaved"):
        cl.read_episodes(long_array(env=np.arange(40) % 4), keys={"episode_ids": "env"})


def test_masks_are_white_and_one_stray_value_makes_nothing_black():
    masks = np.random.default_rng(0).integers(2, size=(12, 3, SIDE, SIDE))
    for dtype in (np.uint8, np.int64, np.float32, bool):
        np.save("a.npy", masks.astype(dtype))
        assert np.array_equal(cl.read_episodes("a.npy").frames, 255 * masks)
    for stray in (1.3, 90):
        floats = masks.astype(float)
        floats[0, 0, 0, 0] = stray
        np.save("a.npy", floats)
        found, asked = read_with_answers("a.npy", {"pixel_range": [0, 1]})
        assert np.array_equal(found.frames[1:], 255 * masks[1:])
        assert asked == ["pixel_range"]


def test_name_in_a_suggested_line_stays_text():
    name = "cam: #1, [left]"
    np.savez("a.npz", **{name: pictures(np.random.default_rng(0), 5, 3, smooth=True)})
    with pytest.raises(cl.ContrastlabError) as refusal:
        cl.read_episodes("a.npz")
    [line] = offered(refusal.value)
    assert len(read_entry(f"datasets:\n  mine:\n    episodes: a.npz\n    {line}").frames) == 5


def in_hdf5(arrays, **attributes):
    with h5py.File("a.h5", "w") as file:
        file.update(arrays)
        file.attrs.update(attributes)
    return "a.h5"


FRAMES = pictures(np.random.default_rng(0), 12, 3, smooth=False)
FIRST_OF_THREE = np.arange(12) % 4 == 0


@pytest.mark.parametrize(
    ("arrays", "truth", "lengths"),
    [
        ({f"{g}/obs": FRAMES for g in ("ep_0", "ep_1_failed", "last")}, {}, [12] * 3),
        ({f"episodes/{n}/obs": FRAMES for n in range(2)}, {}, [12] * 2),
        (
            {"cam0/rgb": FRAMES, "cam1/rgb": FRAMES, "is_first": FIRST_OF_THREE},
            {"keys.frames": "cam1/rgb", "actions": "none"},
            [4] * 3,
        ),
        (
            {"obs": FRAMES, "run": [*"aaaabbbbcccc"]},
            {"keys.episode_ids": "run", "actions": "none"},
            [4] * 3,
        ),
        ({"observations": FRAMES[:-1], "Next_Obs": FRAMES[1:]}, {}, [12]),
        ({"obs": FRAMES, "terminated": True}, {"actions": "none"}, [12]),
        ({"obs": np.r_[FRAMES, 0 * FRAMES]}, {"black_frames": "padding"}, [12]),
        (
            {"obs": FRAMES, "terminated": np.arange(12) == 4, "truncated": np.arange(12) == 8},
            {"keys.starts": "terminated"},
            [4] * 3,
        ),
        (
            {"obs": np.stack([FRAMES] * 2), "actions": np.ones((2, 11), int), "n": [11, 5]},
            {"keys.lengths": "n"},
            [12, 6],
        ),
        (
            {"obs": FRAMES[None], "actions": np.ones((1, 11), int), "ok": [np.arange(11) < 5]},
            {"keys.mask": "ok"},
            [6],
        ),
    ],
)
def test_hdf5_is_read_whole(arrays, truth, lengths):
    assert read_with_answers(in_hdf5(arrays), truth)[0].lengths.tolist() == lengths


@pytest.mark.parametrize("inner", ["", "/ep0"])
def test_groups_of_hdf5_may_be_a_split(inner):
    path = in_hdf5({f"{split}{inner}/obs": FRAMES for split in ("test", "train")})
    assert cl.read_episodes(path).details["split"].tolist() == [2, 0]


@pytest.mark.parametrize(
    ("arrays", "attributes", "message"),
    [
        ({}, {"lengths": [5, 7]}, "keys.lengths: attrs/lengths"),
        ({"at": np.transpose(divmod(np.arange(12), 4))}, {}, "save that column"),
        ({"step_type": [b"FIRST"] + [b"MID"] * 11}, {}, "step_type holds words"),
        ({"obs": FRAMES[0]}, {}, "If the 3 are colours"),
    ],
)
def test_what_could_change_the_episodes_is_named(arrays, attributes, message):
    with pytest.raises(cl.ContrastlabError, match=message):
        cl.read_episodes(in_hdf5({"obs": FRAMES} | arrays, **attributes), actions="none")


def test_entry_of_two_files_keeps_both_and_their_own_scales(capsys):
    np.savez("a.npz", obs=FRAMES)
    np.savez("b.npz", obs=FRAMES / 255)
    assert not main(["inspect", "b.npz", "--config", "datasets.d={episodes: a.npz, test: b.npz}"])
    entry = capsys.readouterr().out.partition("datasets:")[2]
    assert "episodes: a.npz\n    test: b.npz" in entry
    assert "pixel_range" not in entry
