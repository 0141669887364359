"""Minari data sets and videos, which their own libraries write here."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import av
import gymnasium
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer
from PIL import Image

import contrastlab as cl
from contrastlab.data.sources import video
from tests.samples import walker

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def written_by_minari(name, episodes):
    """With Minari's defaults, so that its images are JPEG."""
    images = episodes.frames.reshape(len(episodes), -1, 3, 50, 50).transpose(0, 1, 3, 4, 2)
    blank = {key: np.zeros(episodes.steps) for key in ("rewards", "terminations", "truncations")}
    minari.create_dataset_from_buffers(
        name,
        [
            EpisodeBuffer(observations=seen, actions=taken, **blank)
            for seen, taken in zip(images, episodes.observation_actions(), strict=True)
        ],
        observation_space=gymnasium.spaces.Box(0, 255, (50, 50, 3), np.uint8),
        action_space=gymnasium.spaces.Discrete(4),
    )


def test_minaris_own_data_set_is_read():
    written_by_minari("walks-v0", ours := walker(3, stack=1))
    for path in ("minari/walks-v0", "minari/walks-v0/data/main_data.hdf5"):
        found = cl.read_episodes(path)
        assert np.abs(found.frames.astype(int) - ours.frames).mean() < 3
        assert np.array_equal(found.actions, ours.actions)


@pytest.mark.parametrize("continuous", [False, True])
def test_written_data_set_is_whole_for_minari_and_for_us(continuous):
    ours = replace(walker(3), rewards=np.tile(np.float32([0, *range(10), 0]), 3))
    if continuous:
        ours = replace(ours, actions=ours.states / 64, action_count=2)
    found = cl.read_episodes(cl.write_minari("mine/walks-v0", ours))
    assert found.frames.tobytes() == ours.frames[ours.observation_frames()].tobytes()
    assert np.array_equal(found.observation_actions(), ours.observation_actions())
    assert np.array_equal(found.observation_states(), ours.observation_states())
    assert found.episode(1).rewards.tolist() == [*range(10), 0]
    assert minari.load_dataset("mine/walks-v0").total_steps == 30
    with pytest.raises(cl.ContrastlabError, match="exists"):
        cl.write_minari("mine/walks-v0", ours)


def write_video(path, count, size=(48, 64)):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=25)
        stream.height, stream.width = size
        for level in range(count):
            pixels = np.full((*size, 3), 10 * level % 256, np.uint8)
            pixels[: level // 30 * 4] = 0  # or a long film would repeat itself
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def test_videos_are_cut_into_clips_in_order():
    Path("films").mkdir()
    write_video("films/10.mp4", 5)
    write_video("films/9.MP4", 25)
    found = cl.read_episodes("films")
    assert (found.lengths.tolist(), found.action_count) == ([11, 11, 3, 5], 1)
    # MPEG-4 rounds the levels.
    assert np.rint(found.frames.mean((1, 2, 3)) / 10).tolist() == [*range(25), *range(5)]


@pytest.mark.parametrize("name", ["long.mp4", "long.mkv"])
def test_long_video_is_refused_from_its_header(name, monkeypatch):
    write_video(name, 30)
    monkeypatch.setattr(video, "MAX_FRAMES", 30)
    assert len(cl.read_episodes(name).frames) == 30
    monkeypatch.setattr(video, "MAX_FRAMES", 28)
    monkeypatch.delattr(video, "_decoded")
    with pytest.raises(cl.ContrastlabError, match="more than the limit of 28 frames"):
        cl.read_episodes(name)


def test_large_video_is_shrunk_and_a_broken_one_named(monkeypatch):
    write_video("large.avi", 2, (360, 640))
    assert cl.read_episodes("large.avi").frames.shape == (2, 3, 180, 320)
    Path("text.mp4").write_text("no video")
    with pytest.raises(cl.ContrastlabError, match="damaged, or holds no video"):
        cl.read_episodes("text.mp4")
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(cl.ContrastlabError, match="extra `video`: pip install av"):
        cl.read_episodes("large.avi")


@pytest.mark.parametrize("space", ["observation_space", "action_space"])
def test_entry_point_in_minaris_metadata_is_never_imported(space, monkeypatch):
    written_by_minari("walks-v0", walker(3, stack=1))
    Path("their_code.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    path = Path("minari/walks-v0/data/metadata.json")
    about = {key: value for key, value in json.loads(path.read_text()).items() if key != space}
    spec = gymnasium.envs.registration.EnvSpec("Theirs-v0", "their_code:World")
    path.write_text(json.dumps(about | {"env_spec": spec.to_json()}))
    with pytest.raises(cl.ContrastlabError, match=f"lacks {space}"):
        cl.read_episodes("minari/walks-v0")
    assert not Path("ran").exists()


def test_minaris_actions_are_those_of_its_space():
    ours = walker(3, stack=1)
    written_by_minari("walks-v0", replace(ours, actions=ours.actions.clip(max=1)))
    assert cl.read_episodes("minari/walks-v0").action_count == 4


def test_key_decides_what_a_mixed_folder_is_read_as():
    Path("mixed").mkdir()
    for number in range(9):
        write_video(f"mixed/{number}.mov", 11)
        Image.new("L", (9, 9), 50 + number).save(f"mixed/{number}.jpg")

    def lengths(key):
        datasets = {"mine": {key: "mixed"}}
        return set(cl.collect("mine", "pretraining", preset="smoke", datasets=datasets).lengths)

    assert (lengths("images"), lengths("video")) == ({1}, {11})
    with pytest.raises(
        cl.ContrastlabError, match="no episodes: name it with `video:` or `images:`"
    ):
        lengths("episodes")
    with pytest.raises(cl.ContrastlabError, match="read_as: images"):
        cl.read_episodes("mixed")
