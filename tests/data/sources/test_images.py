"""Folders of images and their labels, as people save them."""

import logging
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import contrastlab as cl
from contrastlab.data.splits import classes_of, state_labels
from contrastlab.storage import contents
from tests.data.sources.doubts import read_with_answers

ROWS = [["a/0.png", "0.5", "cat"], ["a/1.png", "1.25", "dog"], ["b/é 2.png", "-3", "cat"]]
ROWS += [["b/3.png", "10", "emu"]]
CLEAN = "file,size,kind\n" + "".join(",".join(row) + "\n" for row in ROWS)


def save(*names):
    for name in names:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 7), 99).save(Path("in", name))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "contrastlab")
    Path("in").mkdir()


def test_folder_past_the_limit_of_files_is_refused(monkeypatch):
    save("a/0.png", "a/1.png", "b/2.png")
    monkeypatch.setattr(contents, "MAX_FILES", 3)
    assert len(contents.files_in(Path("in"))) == 3
    save("c/3.png")
    with pytest.raises(cl.ContrastlabError, match="more than the limit of 3 files"):
        cl.read_episodes("in")


def labels(text, name="labels.csv", encoding="utf-8"):
    save(*(row[0] for row in ROWS))
    Path("in", name).write_bytes(text.encode(encoding))
    return cl.labels(cl.read_episodes("in")).to_dict("list")


def by_line(change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(CLEAN.splitlines()))


VARIANTS = {
    "clean": CLEAN,
    **{f"delimiter {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", " , ")},
    "decimal commas": CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("1.25", '"1,25"'),
    "all quoted": by_line(lambda _, line: '"' + line.replace(",", '", "') + '"'),
    "titles": "My labels, 2024,,\n\nsep=,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r")},
    "byte order mark": "\ufeff" + CLEAN,
    **{f"header {word!r}": CLEAN.replace("file", word) for word in ("File", "file ", "filename")},
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "backslashes": CLEAN.replace("/", "\\"),
    "whole paths": by_line(lambda number, line: "C:\\photos\\in\\" * bool(number) + line),
    "names alone": CLEAN.replace("a/", "").replace("b/", ""),
    "other case": CLEAN.replace("png", "PNG").replace("-3,cat", "-3,Cat"),
    "combining accent": CLEAN.replace("é", "e\u0301"),
    "index of pandas": by_line(lambda number, line: f"{number or ''},{line}"),
    "index of pandas, saved again": by_line(lambda n, line: f"{n or 'Unnamed: 0'},{line}"),
    "twice over": CLEAN * 2,
    "a total": CLEAN + "Total,8.75,\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_gives_the_clean_labels(variant):
    assert labels(VARIANTS[variant]) == {"size": [0.5, 1.25, 10, -3], "kind": [0, 1, 2, 0]}


@pytest.mark.parametrize("name", ["Labels.csv", "LABELS.CSV", "labels.tsv", "labels.csv.txt"])
def test_file_may_be_named_loosely(name):
    assert list(labels(CLEAN, name)) == ["size", "kind"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([CLEAN.replace("0.5", "NA")], "line 2: 'NA' is not a plain number"),
        ([CLEAN.replace("0.5", "5%")], "line 2: '5%' is not a plain number"),
        ([CLEAN.replace("emu", "")], "line 5: it lacks a label of kind"),
        ([CLEAN.replace("0.5", "0,5")], "line 2 has 'cat' under no heading"),
        ([CLEAN.replace("0.5", '"1,500"').replace("1.25", "7")], "decimals or thousands"),
        ([CLEAN + "a/0.png,0.5,dog\n"], "lines 2 and 6 give different labels to a/0.png"),
        ([CLEAN.replace("b/3", "a/3")], "lacks a label of b/3.png.*name no image: a/3.png"),
        ([CLEAN.replace("kind", "size")], "each with its own name"),
        ([CLEAN.partition("\n")[2]], "needs a header with a column `file`"),
        ([CLEAN, "labels.csv", "cp1252"], 'save it as "CSV UTF-8"'),
        ([CLEAN, "labels.csv", "utf-16"], 'save it as "CSV UTF-8"'),
        ([CLEAN, "labels.xlsx"], "would not be read: save it as in/labels.csv"),
    ],
)
def test_unclear_labels_are_named(arguments, message):
    with pytest.raises(cl.ContrastlabError, match=message):
        labels(*arguments)


def test_what_is_merged_or_skipped_is_said(caplog):
    Path("in/annotations.csv").touch()
    labels(VARIANTS["other case"] + "gone.png,1,cat\n")
    for said in ("one class of cat", "name no image: gone.png", "images: annotations.csv"):
        assert said in caplog.text


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        (["1", "2", "3", "999"], [0, 1, 2, 3]),
        (["test/a", "test/b", "train/a", "train/b"], [0, 1, 0, 1]),
        (["test_cat", "test_dog", "train_cat", "train_dog"], [0, 1, 0, 1]),
        (["car/test", "car/train", "train/test", "train/train"], [0, 0, 1, 1]),
        (["Cat", "cat", "dog"], [0, 0, 1]),
        (["cafe\u0301", "café.", "café\u200b", "dog", "\uff44og"], [0, 0, 0, 1, 1]),
        (["C", "C++", "c"], [0, 2, 1]),
    ],
)
def test_subfolders_are_classes(folders, classes):
    save(*(f"{folder}/x.png" for folder in folders))
    assert cl.read_episodes("in").states[:, 0].tolist() == classes


def test_linked_class_folder_counts_and_a_loop_is_refused():
    save("a/x.png", "../elsewhere/y.png")
    Path("in/b").symlink_to("../elsewhere")
    assert cl.read_episodes("in").states[:, 0].tolist() == [0, 1]
    Path("in/a/up").symlink_to("..")
    with pytest.raises(cl.ContrastlabError, match="links to a folder that it is in"):
        cl.read_episodes("in")


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([1, 2, 3, 999], [0, 1, 2, 3]),
        ([-1, 0.5, 0.6, 100], [0, 1, 2, 3]),
        ([7, 200], [7, 200]),
        (np.arange(32) / 10, np.arange(32) // 2),
    ],
)
def test_numbers_are_classes_unless_they_are_many(values, classes):
    assert np.array_equal(classes_of(np.array(values)), classes)


LEVELS = np.arange(210 * 160).reshape(210, 160).astype(np.uint8)
BLANK = np.zeros_like(LEVELS)


@pytest.mark.parametrize(
    ("suffix", "stored"),
    [
        ("tiff", lambda levels: levels.astype(np.float32) / 255),
        ("tiff", lambda levels: levels.astype(np.float32)),
        ("png", lambda levels: levels.astype(np.uint16) * 16),
        ("png", lambda levels: levels.astype(np.uint16) * 257),
        ("png", lambda levels: np.dstack([BLANK, BLANK, BLANK, 255 - levels])),
        ("png", lambda levels: np.dstack([BLANK + 255, levels])),
    ],
)
def test_deep_and_transparent_pixels_keep_their_levels(suffix, stored):
    for name, levels in enumerate([LEVELS, LEVELS // 200]):  # the second is dark
        Image.fromarray(stored(levels)).save(f"in/{name}.{suffix}")
    assert np.array_equal(cl.read_episodes("in").frames[:, 0], [LEVELS, LEVELS // 200])


def table(**columns):
    """Saves as many images as each column has cells."""
    rows = list(zip(*columns.values(), strict=True))
    save(*(f"{number}.png" for number in range(len(rows))))
    lines = [("file", *columns), *((f"{n}.png", *row) for n, row in enumerate(rows))]
    Path("in/labels.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))


@pytest.mark.parametrize(
    ("heading", "cells", "answer", "classes"),
    [
        ("patient_id", [1, 1, 2, 2], "skip", None),
        ("Remarks", ["ok", "ok", "blurred", "ok"], "skip", None),
        ("Fold", [0, 1, 0, 1], "classes", 2),
        ("row", range(12), "skip", None),
        ("caption", [f"photo {letter}" for letter in "abcdefghijkl"], "skip", None),
        ("genotype", ["AA", "Aa", "aa", "aa"], "exact_words", 3),
        ("genotype", ["AaBb", "aaBB", "AABB", "aabb"], "exact_words", 4),
        ("answer", ["No", "no", "NO", "ja"], "classes", 2),
        ("class_id", [*range(300)] * 2, "numbers", 16),
    ],
)
def test_column_that_may_be_no_label_or_other_classes_is_asked_about(
    heading, cells, answer, classes
):
    table(kind=[number % 2 for number in range(len(cells))], **{heading: cells})
    found, asked = read_with_answers("in", {f"labels.{heading}": answer}, "images")
    assert asked == [f"labels.{heading}"]
    assert [len(set(column)) for column in state_labels(found).T] == [2, classes][
        : 1 + bool(classes)
    ]


def test_ids_are_no_label_and_train_may_be_a_class():
    table(id=[7, 3, 9, 4], vehicle=["train", "car", "train", "bus"])
    assert cl.labels(cl.read_episodes("in")).to_dict("list") == {"vehicle": [2, 1, 2, 0]}


def test_masks_of_0_and_1_are_black_and_white():
    Image.fromarray(LEVELS // 200).save("in/mask.png")
    assert np.array_equal(cl.read_episodes("in").frames[0, 0], LEVELS // 200 * 255)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Usage", ["Training", "Training", "PublicTest", "PrivateTest"]),
        ("is_training_img", [1, 1, 0, 0]),
        ("train", [True, True, False, False]),
    ],
)
def test_column_of_splits_is_no_label(heading, cells):
    table(kind="abab", **{heading: cells})
    found = cl.read_episodes("in")
    assert (found.about["variables"], found.details["split"].tolist()) == (["kind"], [0, 0, 2, 2])
