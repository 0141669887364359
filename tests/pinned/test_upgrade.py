"""The folders that each release built keep their data and weights."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import contrastlab as cl
from tests.builds import contrastlab, jobs, snakemake

pytestmark = pytest.mark.slow

TARGETS = "results/table3.csv results/bvsdim/table2.csv results/experiments/mixed"
TABLES = ["table3.csv", "bvsdim/table2.csv", "experiments/mixed/table.csv"]
STEPS_DONE = 7  # of 12


def unpack(name, folder):
    with tarfile.open(Path(__file__).with_name(name)) as archive:
        archive.extractall(folder, filter="data")


def test_only_the_interrupted_run_is_left_to_train(tmp_path):
    unpack("built_by_1c0e7d4.tar.gz", tmp_path)
    results = tmp_path / "results"
    before = [pd.read_csv(results / name) for name in TABLES]
    stored = [path for path in results.glob("*/*/**/*") if path.suffix in (".h5", ".pt", ".csv")]
    finished = {path: path.stat().st_mtime_ns for path in stored if "experiments" not in path.parts}
    assert contrastlab(tmp_path, "prune").startswith("Nothing is unused.\n")

    output = snakemake(tmp_path, target=TARGETS)

    assert (jobs(output)["train"], jobs(output)["score"]) == (1, 3)  # two for the rule of ties
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert len(list(results.glob("data/*"))) == 5
    [run] = results.glob("runs/*-cswm_er-*/seed0")
    assert json.loads((run / "run.json").read_text())["resumed"] == 1
    resumed, unbroken = pd.read_csv(run / "loss.csv"), pd.read_csv(tmp_path / "unbroken_loss.csv")
    pd.testing.assert_frame_equal(resumed, unbroken, rtol=2e-3)  # the rest ran on this CPU
    assert resumed[: 2 * STEPS_DONE].equals(unbroken[: 2 * STEPS_DONE])
    for name, table in zip(TABLES, before, strict=True):
        rows = len(table) - (name == "table3.csv")  # its last is the run that ended on this CPU
        now = pd.read_csv(results / name)[list(table)]
        # The settings that do not affect a table are no longer listed.
        assert {*now.pop("changes")[0].split("; ")} <= {*table.pop("changes")[0].split("; ")}
        pd.testing.assert_frame_equal(now[:rows], table[:rows])


def test_keep_finds_no_changed_code(tmp_path):
    unpack("built_by_1c0e7d4.tar.gz", tmp_path)
    assert "its results are in use" in contrastlab(tmp_path, "keep")


def test_folder_of_d437465_trains_only_the_corrected_recipe_again(tmp_path):
    unpack("built_by_d437465.tar.xz", tmp_path)
    stored = [*tmp_path.glob("results/data/*/*.h5"), *tmp_path.glob("results/runs/*/*/*.[cp]*")]
    before = {path: path.read_bytes() for path in stored}
    [old_recipe] = tmp_path.glob("results/runs/*-cswm_nce-*/seed0")

    output = snakemake(tmp_path, target="results/table3.csv experiments")

    done = jobs(output)
    assert done.pop("train") == 1
    assert done.keys() <= {"score", "split", "probe", "table", "experiment", "experiments"}
    assert len(list(tmp_path.glob("results/runs/*-cswm_nce-*/seed0"))) == 2
    contrastlab(tmp_path, "prune", "--remove")
    assert before == {path: path.read_bytes() for path in stored}
    assert len(cl.load_run(old_recipe).history)


def test_record_and_pack_of_d437465_open_whole(tmp_path):
    unpack("built_by_d437465.tar.xz", tmp_path)
    contrastlab(tmp_path, "replay", "record", "--to", "again")
    for name in ("mine", "plans", "gym", "probed"):
        for file in (f"experiments/{name}/table.csv", f"experiments/{name}/seeds.csv"):
            then, now = (pd.read_csv(tmp_path / folder / file) for folder in ("replayed", "again"))
            pd.testing.assert_frame_equal(now[list(then)], then)
    assert len(cl.load_run(tmp_path / "pack.zip").history)
