"""A split that the user made is honoured, and nothing is scored that was trained on."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

import contrastlab as cl
from contrastlab.config.own_splits import may_be_split
from contrastlab.data.copies import without_copies
from contrastlab.data.episodes import concatenate
from contrastlab.data.splits import read_splits
from contrastlab.storage.scores import read_numbers
from tests.builds import run_in_process
from tests.data.sources.test_extras import write_video
from tests.samples import build_of, walker, write_npz

TESTED = [False] * 4 + [True] * 4 + [False] * 8  # not the last fifth, and not in a row of classes


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def collected(split, **entry):
    return cl.collect("mine", split, preset="smoke", datasets={"mine": entry})


def numbers(episodes):
    """Episode n is of grey level 10 n."""
    return sorted({round(level / 10) for level in episodes.frames[:, 0, 0, 0].tolist()})


def grey(number):
    return np.full((11, 8, 8, 3), 10 * number, np.uint8)


def in_files(pattern):
    def write():
        for number, tested in enumerate(TESTED):
            path = Path("in", pattern.format(split="test" if tested else "train", n=number))
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, frames=grey(number))
        return "in"

    return write


def in_an_array():
    np.savez("in.npz", frames=[*map(grey, range(16))], split=np.where(TESTED, "val", "Train"))
    return "in.npz"


def in_masks():
    with h5py.File("in.hdf5", "w") as file:
        for number in range(16):
            file[f"data/demo_{number}/obs/image"] = grey(number)
        names = np.array([f"demo_{number}" for number in range(16)], "S")
        file["mask/train"], file["mask/valid"] = names[~np.array(TESTED)], names[TESTED]
    return "in.hdf5"


LAYOUTS = ["{split}/{n}.npz", "{split}ing_set/a/{n}.npz", "run/walks_{split}_{n}.npz"]


@pytest.mark.parametrize("write", [*map(in_files, LAYOUTS), in_an_array, in_masks])
def test_split_of_episodes_is_honoured(write):
    path, tested = write(), [4, 5, 6, 7]
    others = [n for n in range(16) if n not in tested]
    assert may_be_split(Path(path))
    assert numbers(collected("test", episodes=path)) == tested
    assert numbers(collected("train", episodes=path)) == others
    assert numbers(collected("pretraining", episodes=path)) == others
    cl.write_episodes("again.h5", cl.read_episodes(path))
    assert numbers(collected("test", episodes="again.h5")) == tested


def test_split_of_videos_is_honoured():
    for name, frames in [("test", 55), ("train", 110)]:
        Path("in", name).mkdir(parents=True)
        write_video(f"in/{name}/a.mp4", frames)
    whole = cl.read_episodes("in")
    assert [len(whole.of_split(split).frames) for split in ("train", "test")] == [110, 55]


def save_images(pattern, rows=None):
    lines = []
    for number, tested in enumerate(TESTED):
        name = pattern.format(split="test" if tested else "train", kind="ab"[number % 2], n=number)
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(grey(number)[0]).save(Path("in", name))
        lines += [f"{name},{'ab'[number % 2]},{rows[1 + tested]}\n"] if rows else []
    if rows:
        Path("in/labels.csv").write_text(f"file,kind,{rows[0]}\n" + "".join(lines))


def probed_splits(**entry):
    """Returns the numbers of the episodes on which the workflow trains and tests a probe."""
    experiment = {"datasets": "mine", "methods": "majority", "seeds": 1}
    build = build_of(datasets={"mine": entry}, experiments={"x": experiment}, pictures=False)
    run_in_process(build, "experiments")
    [path] = Path("results/data").glob("mine-probing-*/splits-*.json")
    episodes, splits = cl.read_episodes(path.with_name("episodes.h5")), read_splits(path)
    levels = episodes.frames[:, 0, 0, 0] // 10
    return {
        name: sorted({int(levels[n]) for span in splits.frames(episodes, name) for n in span})
        for name in splits.episodes
    }, splits


@pytest.mark.parametrize(
    ("pattern", "rows"),
    [
        ("{split}/{kind}/{n}.png", None),
        ("{kind}/{split}/{n}.png", None),
        ("{split}ing_set/{split}ing_set/{kind}/{n}.png", None),
        ("{kind}/{split}_{n}.png", None),
        ("{n}.png", ["split", "train", "test"]),
        ("{n}.png", ["Usage", "Training", "Val"]),
        ("{n}.png", ["is_valid", "False", "True"]),
    ],
)
def test_split_of_images_is_honoured_and_is_no_label(pattern, rows):
    save_images(pattern, rows)
    assert may_be_split(Path("in"))
    found, splits = probed_splits(images="in")
    assert (found["test"], len(found["train"]), len(found["validation"])) == ([4, 5, 6, 7], 11, 1)
    assert list(splits.entropies.values()) == [pytest.approx(np.log(2))]


def test_class_called_train_is_no_split():
    for kind in ("bus", "train"):
        Path("in", kind).mkdir(parents=True)
        Image.new("L", (8, 8), 99).save(f"in/{kind}/1.png")
    assert not may_be_split(Path("in"))
    assert cl.read_episodes("in").states[:, 0].tolist() == [0, 1]


def test_unclear_split_is_refused():
    save_images("{n}.png", ["split", "0", "1"])
    with pytest.raises(cl.ContrastlabError, match="line 2: '0' does not tell the split"):
        cl.read_episodes("in")
    in_files("more/{split}/{n}.npz")()
    np.savez("in/more/stray.npz", frames=grey(0))
    with pytest.raises(cl.ContrastlabError, match=r"stray\.npz is in no split"):
        cl.read_episodes("in/more")


def test_encoders_are_tested_on_the_test_file_without_what_they_were_trained_on():
    for name, kept in [("a.npz", range(12)), ("b.npz", range(18))]:
        np.savez(name, frames=[*map(grey, kept)], states=[[n % 2] * 11 for n in kept])
    found, _ = probed_splits(episodes="a.npz", test="b.npz")
    assert found["test"] == [12, 13, 14, 15, 16, 17]


def test_copies_of_training_episodes_are_not_ranked(caplog):
    long, new = walker(6, steps=30, stack=1), walker(4, stack=1, seed=1)
    write_npz("train.npz", long)
    shifted = [long.piece(first, first + 11) for first in (0, 36, 77)]
    write_npz("test.npz", concatenate([*shifted, new]))
    assert np.array_equal(
        collected("test", episodes="train.npz", test="test.npz").frames, new.frames
    )
    assert "3 of the 7 test episodes repeat training ones" in caplog.text


@pytest.mark.slow
def test_build_refuses_a_test_file_of_copies(capsys):
    write_npz("a.npz", walker(6, stack=1))
    entries = {"datasets": {"mine": {"episodes": "a.npz", "test": "a.npz"}}, "pictures": False}
    build = build_of(**entries, experiments={"x": {"datasets": "mine", "methods": "cswm"}})
    with pytest.raises(SystemExit):
        run_in_process(build, "experiments")
    assert "6 of the 6 test episodes repeat training ones" in capsys.readouterr().err


def test_copies_are_found_among_short_episodes():
    train, new = walker(6, steps=3, stack=1), walker(4, steps=3, stack=1, seed=1)
    [kept] = without_copies([concatenate([train, new])], [train], fewest=2)
    assert np.array_equal(kept.frames, new.frames)


def build_experiment(entry, **experiment):
    experiments = {"x": {"datasets": "mine", "seeds": [0], **experiment}}
    build = build_of(datasets={"mine": entry}, experiments=experiments, pictures=False)
    for path in build.captioned("experiments/x").paths():
        run_in_process(build, f"results/{path}")


@pytest.mark.slow
def test_a_users_score_gets_no_unlabelled_frame_that_was_trained_on(capsys):
    Path("mine.py").write_text(
        "def darkest(model, test, train):\n    return float(test.frames.min())\n"
    )
    for name, kept in [("a.npz", range(12)), ("b.npz", range(18))]:
        np.savez(name, frames=[*map(grey, kept)])
    experiment = {"methods": "random_cnn", "scores": [{"score": "mine.py:darkest"}]}
    build_experiment({"episodes": "a.npz", "test": "b.npz"}, **experiment)
    [scores] = Path("results").rglob("measure-*.csv")
    assert read_numbers(scores) == {"darkest": 120}
    with pytest.raises(SystemExit):
        build_experiment({"episodes": "a.npz"}, **experiment)
    assert "every test frame was trained on" in capsys.readouterr().err


@pytest.mark.slow
def test_codes_are_not_probed_on_copies_of_training_episodes(tmp_path):
    write_npz("a.npz", walker(6, stack=1))
    entries = {"datasets": {"mine": {"episodes": "a.npz", "test": "a.npz"}}, "pictures": False}
    experiment = {"datasets": "mine", "methods": "cswm", "scores": ["probe"]}
    build = build_of(**entries, experiments={"x": experiment})
    [probe, *_] = (path for path in build.captioned("experiments/x").paths() if "codes-" in path)
    with pytest.raises(SystemExit):
        run_in_process(build, f"results/{probe}")
    assert "repeat training ones" in Path("results", probe).with_suffix(".error").read_text()
