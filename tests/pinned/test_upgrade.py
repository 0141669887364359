"""A folder that release 1c0e7d4 built, with one training interrupted, is reused whole."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from tests.builds import contrastlab, jobs, snakemake

pytestmark = pytest.mark.slow

TARGETS = "results/table3.csv results/bvsdim/table2.csv results/experiments/mixed"
TABLES = ["table3.csv", "bvsdim/table2.csv", "experiments/mixed/table.csv"]
STEPS_DONE = 7  # of 12


def test_only_the_interrupted_run_is_left_to_do(tmp_path):
    with tarfile.open(Path(__file__).with_name("built_by_1c0e7d4.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    results = tmp_path / "results"
    before = [pd.read_csv(results / name) for name in TABLES]
    stored = [path for path in results.glob("*/*/**/*") if path.suffix in (".h5", ".pt", ".csv")]
    finished = {path: path.stat().st_mtime_ns for path in stored if "experiments" not in path.parts}
    assert contrastlab(tmp_path, "prune") == "Nothing is unused.\n"

    output = snakemake(tmp_path, target=TARGETS)

    assert (jobs(output)["train"], jobs(output)["score"]) == (1, 1)
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert len(list(results.glob("data/*"))) == 5
    [run] = results.glob("runs/*-cswm_er-*/seed0")
    assert json.loads((run / "run.json").read_text())["resumed"] == 1
    resumed, unbroken = pd.read_csv(run / "loss.csv"), pd.read_csv(tmp_path / "unbroken_loss.csv")
    pd.testing.assert_frame_equal(resumed, unbroken, rtol=2e-3)  # the rest ran on this CPU
    assert resumed[: 2 * STEPS_DONE].equals(unbroken[: 2 * STEPS_DONE])
    for name, table in zip(TABLES, before, strict=True):
        rows = len(table) - (name == "table3.csv")  # its last is the run that ended on this CPU
        pd.testing.assert_frame_equal(pd.read_csv(results / name)[list(table)][:rows], table[:rows])


def test_keep_finds_no_changed_code(tmp_path):
    with tarfile.open(Path(__file__).with_name("built_by_1c0e7d4.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    assert "its results are in use" in contrastlab(tmp_path, "keep")
