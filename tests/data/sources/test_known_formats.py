"""The formats that the field uses. formats/write.py has what their own libraries wrote."""

import json
import sys
import tarfile
from pathlib import Path

import av
import gymnasium
import h5py
import numpy as np
import pandas as pd
import pytest
import yaml
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import contrastlab as cl
from tests.builds import contrastlab
from tests.data.sources.doubts import read_with_answers
from tests.data.sources.formats.write import ARCHIVE, COUNT, LENGTH, SIDE, episode

WRITTEN = [episode(number) for number in range(COUNT)]
FRONT, WRIST = (f"observation.images.{name}" for name in ("front", "wrist"))


class Replay(gymnasium.Env):
    """Shows the episodes of WRITTEN in turn, from number `first`."""

    observation_space = gymnasium.spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def __init__(self, first):
        self.number = first - 1

    def reset(self, seed=None, options=None):
        self.number, self.time = (self.number + 1) % COUNT, 0
        return WRITTEN[self.number][0][0], {}

    def step(self, action):
        frames, _, rewards = WRITTEN[self.number]
        self.time += 1
        return frames[self.time], rewards[self.time - 1], False, self.time == LENGTH - 1, {}


def write_vector_log(path, mode):
    envs = SyncVectorEnv([lambda: Replay(0), lambda: Replay(COUNT // 2)], autoreset_mode=mode)
    seen, steps = envs.reset()[0], []
    for _ in range(COUNT // 2 * (LENGTH - (mode == AutoresetMode.SAME_STEP))):
        actions = np.array([WRITTEN[env.number][1][env.time] for env in envs.envs])
        following, *outcome, _ = envs.step(actions)
        steps.append((seen, actions, *outcome))
        seen = following
    names = "observations", "actions", "rewards", "terminations", "truncations"
    np.savez(path, **dict(zip(names, map(np.array, zip(*steps, strict=True)), strict=True)))


def write_robomimic(path):
    with h5py.File(path, "w") as file:
        for number, (frames, actions, rewards) in enumerate(WRITTEN):
            file.create_group(f"data/demo_{number}").update(
                {"obs/agentview_image": frames[:-1], "next_obs/agentview_image": frames[1:]},
                actions=actions[:-1],
                rewards=rewards[:-1],
                states=np.ones((LENGTH - 1, 9)),
                dones=np.arange(LENGTH - 1) > 6,
            )


def write_drq(folder):
    folder.mkdir()
    for number, (frames, actions, rewards) in enumerate(WRITTEN):
        np.savez_compressed(
            folder / f"20220101T000000_{number}_{LENGTH - 1}.npz",
            observation=frames.transpose(0, 3, 1, 2),
            action=np.r_[0 * actions[:1], actions[:-1]],
            reward=np.r_[0, rewards[:-1]][:, None],
            discount=np.ones((LENGTH, 1)),
        )


def write_lerobot_2(folder):
    for part in ("meta", "data/chunk-000", f"videos/chunk-000/{FRONT}"):
        (folder / part).mkdir(parents=True)
    features = {FRONT: {"dtype": "video"}, "action": {"dtype": "float32"}}
    features["next.reward"] = {"dtype": "float32"}
    info = {"codebase_version": "v2.1", "total_episodes": COUNT, "fps": 10, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info))
    for number, (frames, actions, rewards) in enumerate(WRITTEN):
        name, columns = f"episode_{number:06}", {"action": list(actions), "next.reward": rewards}
        steps = pd.DataFrame(columns | {"episode_index": number, "frame_index": range(LENGTH)})
        steps.to_parquet(folder / f"data/chunk-000/{name}.parquet")
        with av.open(folder / f"videos/chunk-000/{FRONT}/{name}.mp4", "w") as video:
            stream = video.add_stream("mpeg4", rate=10, width=SIDE, height=SIDE)
            for frame in frames:
                video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            video.mux(stream.encode())


ENTRIES = {
    "vd4rl": {"episodes": "vd4rl.hdf5"},
    "stable": {"episodes": "stable_worldmodel.h5"},
    "robomimic": {"episodes": "robomimic.hdf5"},
    "lerobot3": {"episodes": "lerobot", "keys": {"frames": FRONT}},
    "lerobot2": {"episodes": "lerobot2"},
    "drq": {"episodes": "drq"},
    "vector": {"episodes": "vector.npz"},
    "crafter": {"episodes": "crafter"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    write_robomimic(folder / "robomimic.hdf5")
    write_drq(folder / "drq")
    write_lerobot_2(folder / "lerobot2")
    write_vector_log(folder / "vector.npz", AutoresetMode.NEXT_STEP)
    return folder


@pytest.fixture(autouse=True)
def _in_that_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def read(name):
    reading = dict(ENTRIES[name])
    return cl.read_episodes(reading.pop("episodes"), **reading)


@pytest.mark.parametrize("name", [name for name in ENTRIES if name != "crafter"])
def test_format_is_read_as_it_was_written(name):
    found, (frames, actions, rewards) = read(name), map(np.stack, zip(*WRITTEN, strict=True))
    assert found.lengths.tolist() == [LENGTH] * COUNT
    assert np.array_equal(found.observation_actions(), actions[:, :-1])
    assert np.array_equal(found.rewards.reshape(COUNT, -1)[:, :-1], rewards[:, :-1])
    pixels, written = np.moveaxis(found.frames, 1, 3), np.concatenate(frames)
    if "lerobot" in name:  # video is lossy, so each is taken for the written frame nearest to it
        distances = (np.abs(written.astype(int) - one).sum((1, 2, 3)) for one in pixels)
        pixels = written[list(map(np.argmin, distances))]
    assert np.array_equal(pixels, written)


def test_crafters_first_action_is_padding_and_it_has_all_its_actions():
    found, files = read("crafter"), [np.load(f"crafter/{n}.npz") for n in range(COUNT)]
    assert np.array_equal(found.observation_actions(), [file["action"][1:] for file in files])
    frames = np.concatenate([file["image"] for file in files])
    assert np.array_equal(np.moveaxis(found.frames, 1, 3), frames)
    assert found.action_count == 17


def test_lerobots_camera_is_asked_for():
    found, asked = read_with_answers("lerobot", {"keys.frames": WRIST})
    assert asked == ["keys.frames"]
    assert np.array_equal(np.moveaxis(found.frames[:LENGTH], 1, 3), 255 - WRITTEN[0][0])
    with pytest.raises(cl.ContrastlabError, match="LeRobot data set: name it with `episodes:`"):
        cl.collect("mine", preset="smoke", datasets={"mine": {"video": "lerobot"}})


def test_vector_log_that_resets_in_the_same_step_is_told_apart():
    write_vector_log("same.npz", AutoresetMode.SAME_STEP)
    found, _ = read_with_answers("same.npz", {"action_timing": "after_frame"})
    assert found.lengths.tolist() == [LENGTH - 1] * COUNT
    assert np.array_equal(found.observation_actions(), [one[1][:-2] for one in WRITTEN])


def test_encoder_gets_robomimics_states():
    found = cl.read_episodes("robomimic.hdf5", actions="none")
    assert found.states.shape == (COUNT * (LENGTH - 1), 9)


def test_sound_file_that_we_cannot_read_gets_its_cause(monkeypatch):
    Path("pointer.h5").write_text("version https://git-lfs.github.com/spec/v1\n")
    Path("steps.tfrecord").write_bytes(bytes(99))
    monkeypatch.setattr(h5py.h5z, "filter_avail", lambda _: False)
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    for name, cause in [
        ("pointer.h5", "git lfs pull"),
        ("steps.tfrecord", ".tfrecord files are not read"),
        ("stable_worldmodel.h5", "extra `blosc`: pip install hdf5plugin"),
    ]:
        with pytest.raises(cl.ContrastlabError, match=cause):
            cl.read_episodes(name)


@pytest.mark.slow
def test_every_format_goes_through_a_build_to_a_table(folder):
    experiments = {"all": {"datasets": [*ENTRIES], "methods": ["cswm"]}}
    settings = {"preset": "smoke", "seeds": 1, "pictures": False, "datasets": ENTRIES}
    Path("contrastlab.yaml").write_text(yaml.safe_dump(settings | {"experiments": experiments}))
    contrastlab(folder, "run", "results/experiments/all", "--cores", 2)
    table = Path("results/experiments/all/table.md").read_text().lower()
    for name in ENTRIES:
        assert f"| {name} " in table
        parts = [
            next(Path("results/data").glob(f"{name}-{s}-*/episodes.h5")) for s in ("train", "test")
        ]
        stored = [cl.read_episodes(path) for path in parts]
        for array in ("actions", "rewards", "lengths"):
            joined = np.concatenate([getattr(part, array) for part in stored])
            assert np.array_equal(joined, getattr(read(name), array))
