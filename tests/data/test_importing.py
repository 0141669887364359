"""The user's own episodes and images."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from contrastlab.data.episodes import concatenate
from contrastlab.data.importing import import_frames, import_split
from contrastlab.data.splits import state_labels
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.datasets import dataset_by_name
from contrastlab.jobs.encoders import frames_spec
from tests.samples import plan, split_spec, walker, write_authors_layout, write_npz


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def split(name="train", **own):
    data = plan(datasets={"mine": own})
    return concatenate(import_split(split_spec(data, dataset_by_name(data, "mine"), name)))


def collection(purpose, **own):
    settings = plan(datasets={"mine": own}).settings
    return concatenate(import_frames(frames_spec(settings, "mine", 4, purpose)))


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


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": None}, "no array called actions"),
        ({"frames": np.zeros((20, 11, 8, 8, 3))}, "must be uint8"),
        ({"frames": np.zeros((20, 11, 3, 50, 50), np.uint8)}, "height, width, channels"),
        ({"actions": np.zeros((20, 11), int)}, r"of shape \(20, 10\)"),
        ({"actions": np.full((20, 10), -1)}, "numbered from 0"),
        ({"states": np.zeros((20, 10, 2))}, "states must be"),
        ({"states": np.array([{}])}, "more than plain arrays"),
        ({"frames": np.zeros((20, 4, 8, 8), "u1"), "actions": np.ones((20, 3), int)}, "needs 10"),
        (
            {"frames": np.zeros((9, 11, 8, 8), "u1"), "actions": np.ones((9, 10), int)},
            "ranking.pool",
        ),
    ],
)
def test_bad_npz_is_named(changes, message):
    arrays = {"frames": np.zeros((20, 11, 8, 8, 3), np.uint8), "actions": np.ones((20, 10), int)}
    np.savez("a.npz", **{k: v for k, v in (arrays | changes).items() if v is not None})
    with pytest.raises(ContrastlabError, match=f"a.npz.*{message}"):
        split("test", episodes="a.npz")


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
    parts = [collection(purpose, images=photos) for purpose in ("pretraining", "probing")]
    levels = [part.frames[:, 0, 0, 0] for part in parts]
    assert (len(levels[1]), sorted(np.concatenate(levels))) == (4, list(range(12)))
    assert np.array_equal(state_labels(parts[1])[:, 0], levels[1] % 2)


def test_labels_that_are_no_bytes_are_put_in_classes(photos):
    names = {int(path.stem): path.relative_to(photos) for path in photos.glob("*/*.png")}
    rows = [f"{name},{level},{level / 10},{'ab'[level > 5]}" for level, name in names.items()]
    (photos / "labels.csv").write_text("\n".join(["file,byte,real,word", *rows]))
    found = collection("pretraining", images=photos)
    levels, (byte, real, word) = found.frames[:, 0, 0, 0], state_labels(found).T
    assert found.about["variables"] == ["byte", "real", "word"]
    assert (byte.tolist(), word.tolist()) == (levels.tolist(), (levels > 5).tolist())
    assert (real.min(), real.max()) == (0, 15)
    assert np.array_equal(real.argsort(), levels.argsort())

    (photos / "labels.csv").write_text("\n".join(["file,byte,real,word", *rows[1:]]))
    with pytest.raises(ContrastlabError, match="lacks a label of"):
        collection("probing", images=photos)


def test_damaged_image_is_named(photos):
    for path in photos.glob("odd/*"):
        path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(ContrastlabError, match=r"cannot read the image photos/odd/\d+\.png"):
        collection("pretraining", images=photos)
