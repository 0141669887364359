"""The user's own episodes and images."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from contrastlab.config.yaml_text import parse_yaml
from contrastlab.data.episodes import concatenate
from contrastlab.data.importing import import_frames, import_split
from contrastlab.data.reimport import check_import
from contrastlab.data.splits import state_labels
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import dataset_by_name
from contrastlab.jobs.frames import frames_spec
from contrastlab.storage.files import mark_of_import
from tests.data.sources.doubts import offered
from tests.samples import plan, split_spec, walker, write_authors_layout, write_npz


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def split(name="train", **own):
    data = plan(datasets={"mine": own})
    return concatenate(import_split(split_spec(data, dataset_by_name(data, "mine"), name)))


def collection(purpose, **own):
    return concatenate(import_frames(frames_spec(plan(datasets={"mine": own}), "mine", purpose)))


def observations(episodes):
    pixels = episodes.frames[episodes.observation_frames()]
    return pixels.reshape(len(episodes), -1, *episodes.observation_shape)


@pytest.mark.parametrize(
    ("file", "write", "stack"),
    [
        ("ours.h5", lambda path, episodes: write_episodes(path, [episodes]), 2),
        ("theirs.h5", write_authors_layout, 2),
        ("mine.npz", write_npz, 1),
    ],
)
def test_each_format_gives_the_same_transitions_and_the_last_fifth_is_for_test(file, write, stack):
    write(Path(file), whole := walker(25, stack=stack))
    for name, part in [("train", slice(20)), ("test", slice(20, None))]:
        found = split(name, episodes=file)
        assert np.array_equal(observations(found), observations(whole)[part])
        assert np.array_equal(found.observation_actions(), whole.observation_actions()[part])
        assert np.array_equal(found.observation_states(), whole.observation_states()[part])


def test_unequal_episodes_are_cut_into_pieces_that_follow_on():
    long = walker(1, steps=25)
    write_episodes(Path("mine.h5"), [long, walker(1, steps=9), walker(1, steps=10)])
    found = split(episodes="mine.h5", test="mine.h5")
    assert len(found) == 3
    assert np.array_equal(found.observation_actions()[1], long.observation_actions()[0, 10:20])
    assert np.array_equal(observations(found)[1], observations(long)[0, 10:21])


def test_grey_frames_of_another_size_are_fitted():
    np.savez("a.npz", frames=np.full((9, 11, 20, 30), 77, np.uint8), actions=np.ones((9, 10), int))
    assert split(episodes="a.npz").observation_shape == (1, 50, 50)
    unlabelled = collection("pretraining", episodes="a.npz")
    assert unlabelled.frames.shape == (99, 1, 210, 160)
    assert (unlabelled.frames == 77).all()


@pytest.mark.parametrize(("shape", "message"), [((20, 4), "needs 10"), ((9, 11), "ranking.pool")])
def test_too_little_is_named(shape, message):
    np.savez("a.npz", frames=np.zeros((*shape, 8, 8, 3), np.uint8), actions=np.ones(shape, int))
    with pytest.raises(ContrastlabError, match=f"a.npz.*{message}"):
        split("test", episodes="a.npz")


def test_few_long_episodes_are_cut_up_to_fill_a_pool():
    write_npz("long.npz", walker(5, steps=45, stack=1))
    assert (split(episodes="long.npz").steps, len(split("test", episodes="long.npz"))) == (45, 4)


@pytest.mark.parametrize(("count", "pieces"), [(1, (19, 4)), (2, (24, 24)), (4, (72, 24))])
def test_even_one_long_recording_gives_both_splits(count, pieces):
    write_npz("long.npz", walker(count, steps=245, stack=1))
    train, test = (split(name, episodes="long.npz") for name in ("train", "test"))
    assert (len(train) * (train.steps // 10), len(test)) == pieces


def test_short_episodes_are_counted_and_asked_about_if_they_are_most(caplog):
    write_episodes(Path("mine.h5"), [walker(2, steps=12), walker(3, steps=9)])
    with pytest.raises(
        ContrastlabError, match=r"(?s)3 of the 5 train episodes.*short_episodes: skip"
    ):
        split(episodes="mine.h5", test="mine.h5")
    assert len(split(episodes="mine.h5", test="mine.h5", short_episodes="skip")) == 2
    assert "31 of 51 train steps fill no piece of 10, and are left out, with 3 short" in caplog.text


@pytest.mark.parametrize(
    ("tested", "line"),
    [
        ({"frames": 1000}, {"pixel_range": [0, 4095]}),
        ({"actions": 5}, {"action_count": 6}),
        ({"actions": 0.5}, {"actions": "continuous"}),
    ],
)
def test_training_and_test_files_are_read_alike(tested, line):
    for name, values in [("a", {}), ("b", tested)]:
        frames = np.full((4, 11, 8, 8, 3), values.get("frames", 4000), np.uint16)
        np.savez(name, frames=frames, actions=np.full((4, 10), values.get("actions", 2)))
    with pytest.raises(ContrastlabError, match="would be read with") as refusal:
        split("test", episodes="a.npz", test="b.npz")
    assert list(map(parse_yaml, offered(refusal.value))) == [line]
    train, test = (
        split(name, episodes="a.npz", test="b.npz", **line) for name in ("train", "test")
    )
    assert (train.action_count, train.continuous) == (test.action_count, test.continuous)
    assert test.frames.max() == tested.get("frames", 4000) // 16


def test_encoder_gets_one_frame_of_a_stack():
    np.savez(
        "a.npz", obs=np.uint8([50, 60, 70, 80])[:, None, None] * np.ones((9, 20, 4, 9, 9), "u1")
    )
    with pytest.raises(ContrastlabError, match=r"encoder_channels: \[3\]"):
        collection("pretraining", episodes="a.npz")
    assert (collection("pretraining", episodes="a.npz", encoder_channels=3).frames == 80).all()


def test_import_of_an_earlier_release_is_checked_against_its_source():
    write_npz("a.npz", walker(25, stack=1))
    data = plan(datasets={"mine": {"episodes": "a.npz"}})
    spec, stored = split_spec(data, dataset_by_name(data, "mine")), Path("episodes.h5")
    write_episodes(stored, [walker(20, stack=1, seed=1)])
    with pytest.raises(ContrastlabError, match=r"misread a\.npz.*read_again: true"):
        check_import(spec, stored)
    assert not mark_of_import(stored).exists()
    write_episodes(stored, import_split(spec))
    check_import(spec, stored)
    assert mark_of_import(stored).exists()
    again = plan(datasets={"mine": {"episodes": "a.npz", "read_again": True}})
    assert dataset_by_name(again, "mine").splits != dataset_by_name(data, "mine").splits


def test_encoders_ask_for_no_actions():
    np.savez("a.npz", image=np.ones((9, 5, 8, 8, 3)), torque=np.full(7, np.nan))
    assert len(collection("pretraining", episodes="a.npz")) == 9


def test_config_names_keys_and_layout():
    frames = np.arange(20 * 11 * 3, dtype=np.uint8).reshape(20, 11, 3, 1, 1) * np.ones((3, 3), "u1")
    np.savez("a.npz", cam=frames, u=np.ones((20, 10)))
    reading = {"keys": {"frames": "cam", "actions": "u"}, "layout": "N, T, C, H, W"}
    found = split(episodes="a.npz", **reading, actions="continuous")
    assert np.array_equal(found.frames[..., 0, 0], frames[:16, ..., 0, 0].reshape(-1, 3))
    assert found.observation_actions().shape == (16, 10, 1)


@pytest.fixture
def photos():
    """Image n is of grey level n, and odd ones are in a folder of their own."""
    for level in range(12):
        path = Path("photos", "odd" if level % 2 else "even", f"{level}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (9, 7), (level,) * 3).save(path)
    Path("photos/.hidden.png").write_text("no image")
    return Path("photos")


def test_images_are_divided_and_keep_their_folders_as_labels(photos):
    parts = [
        collection(purpose, images=photos, pixel_range=[0, 255])
        for purpose in ("pretraining", "probing")
    ]
    levels = [part.frames[:, 0, 0, 0] for part in parts]
    assert (len(levels[1]), sorted(np.concatenate(levels))) == (4, list(range(12)))
    assert np.array_equal(state_labels(parts[1])[:, 0], levels[1] % 2)


def test_damaged_image_is_named(photos):
    for path in photos.glob("odd/*"):
        path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(ContrastlabError, match=r"cannot read the image photos/odd/\d+\.png"):
        collection("pretraining", images=photos)
