"""Seeds that were trained in two folders, as on two machines."""

import contextlib
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest

from contrastlab.cli import main
from contrastlab.data.reader import read_checksum, read_episodes
from contrastlab.data.writer import write_episodes
from contrastlab.storage.files import write_text
from tests.builds import run_in_process
from tests.samples import build_of, walker

SETTINGS = {"games": "pong", "slots": 1, "table3": {"methods": "cswm"}, "pictures": False}
SETTINGS["full_atari"] = {"policy": "random", "episodes": {"train": 4, "validation": 4, "test": 4}}


def build(folder, seeds, target="table3"):
    with contextlib.chdir(folder):
        run_in_process(build_of(seeds=seeds, **SETTINGS), target)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Folders `a` and `b` have a seed each. So has `other`, on other episodes of the same name."""
    root = tmp_path_factory.mktemp("machines")
    for seed, name in enumerate("ab"):
        (root / name).mkdir()
        build(root / name, [seed])
    shutil.copytree(root / "a/results/data", root / "other/results/data")
    [train] = root.glob("other/results/data/*-train-*/episodes.h5")
    (episodes := read_episodes(train)).frames[0, 0, 0, 0] += 1
    write_episodes(train, [episodes])
    build(root / "other", [1])
    return root


@pytest.fixture
def here(built, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(built / "a", tmp_path / "a"))


@pytest.mark.slow
def test_merged_seeds_make_one_table_without_training(built, here, capsys):
    assert main(["merge", str(built / "b")]) == 0
    assert "Copied 1 seed(s), 0 data set(s)" in capsys.readouterr().out
    both = build_of(seeds=2, **SETTINGS)
    assert [job.rule for job in both.pending(both.files_of("table3"))] == ["table"]
    build(".", 2)
    assert pd.read_csv("results/table3.csv")["seeds"].tolist() == [2]


@pytest.mark.slow
def test_runs_on_other_episodes_are_refused_by_merge_table_and_record(built, here, capsys):
    assert main(["merge", str(built / "other")]) == 1
    assert not list(Path().glob("results/runs/*/seed1"))

    shutil.copytree(built / "other/results/runs", "results/runs", dirs_exist_ok=True)
    with pytest.raises(SystemExit):
        build(".", 2)
    assert (
        main(
            [
                "record",
                "--config",
                "preset=smoke",
                "seeds=2",
                *(f"{k}={v}" for k, v in SETTINGS.items()),
            ]
        )
        == 1
    )
    assert capsys.readouterr().err.count("come from different episodes") == 3


@pytest.mark.slow
def test_a_further_seed_is_not_trained_on_other_episodes(built, here, capsys):
    shutil.copytree(built / "other/results/data", "results/data", dirs_exist_ok=True)
    with pytest.raises(SystemExit):
        build(".", 2)
    assert "come from different episodes" in capsys.readouterr().err
    assert not list(Path().glob("results/runs/*/seed1/model.pt"))


def test_checksum_is_of_the_content_however_it_was_written(tmp_path):
    episodes, paths = walker(), [tmp_path / f"{name}.h5" for name in ("whole", "parts", "old")]
    for path, parts in zip(
        paths, [[episodes], map(episodes.episode, range(12)), [episodes]], strict=True
    ):
        write_episodes(path, parts)
    with h5py.File(paths[2], "r+") as file:
        del file["frames"].attrs["crc32"]
    write_episodes(other := tmp_path / "other.h5", [walker(seed=1)])
    assert len({*map(read_checksum, paths)} - {read_checksum(other)}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["*.pt scores-* run.json", "scores-*"])
def test_finished_seed_completes_a_stopped_one(built, here, lost):
    [seed] = Path("results/runs").glob("*/seed0")
    whole = {path: path.read_bytes() for path in seed.glob("[!.]*")}
    for path in [path for pattern in lost.split() for path in seed.glob(pattern)]:
        path.unlink()
    if "run.json" in lost:
        (seed / "loss.csv").write_text("step,term,value\n")
    assert main(["merge", str(built / "a")]) == 0
    assert {path: path.read_bytes() for path in whole} == whole


@pytest.mark.slow
def test_scores_of_other_weights_are_not_merged(built, here):
    [seed] = Path("results/runs").glob("*/seed0")
    (seed / "model.pt").write_text("another training")
    next(seed.glob("scores-*.csv")).unlink()
    assert main(["merge", str(built / "a")]) == 0
    assert not list(seed.glob("scores-*.csv"))


def test_nothing_behind_a_link_is_merged(tmp_path, monkeypatch):
    for path in ("private/seed0/diary.csv", "other/runs/a/seed0/loss.csv"):
        write_text(tmp_path / path, "text")
    for link, target in [
        ("runs/a/seed0/notes.csv", "private/seed0/diary.csv"),
        ("runs/a/seed0/more", "private"),
        ("runs/a/seed1", "private/seed0"),
        ("runs/b", "private"),
        ("data", "private"),
    ]:
        (tmp_path / "other" / link).symlink_to(tmp_path / target)
    monkeypatch.chdir(tmp_path)
    assert main(["merge", "other"]) == 0
    assert list(Path("results").rglob("*.csv")) == [Path("results/runs/a/seed0/loss.csv")]


@pytest.mark.slow
def test_file_of_scores_that_lost_rows_is_refused(here, capsys):
    [path] = Path("results/runs").glob("*/seed0/scores-*.csv")
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if not line.startswith("described")))
    with pytest.raises(SystemExit):
        build(".", [0])
    assert "lacks or repeats a score" in capsys.readouterr().err
