"""What the benchmark reports, at the smoke preset. No test asks how fast anything is."""

import json
import os

import numpy as np
import pytest
import torch

from contrastlab.benchmark import measure as agreement
from contrastlab.benchmark.data import prepared
from contrastlab.benchmark.measure import errors
from contrastlab.benchmark.work import ROWS, Setup, chosen_rows
from contrastlab.cli import main
from contrastlab.cli.check_gpu import advice
from contrastlab.training.device import CPU
from tests.builds import contrastlab
from tests.samples import plan

pytestmark = pytest.mark.slow

SETTINGS = plan().settings


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("bench")


@pytest.mark.parametrize("row", [r for r in ROWS if r.kind != "collect"], ids=lambda row: row.name)
def test_both_sides_compute_the_same(row, data):
    path, results = prepared(SETTINGS, row.data, data), []
    for tuned in (False, True):
        work = row.make(Setup(SETTINGS, path, tuned, CPU))
        work.run(seed=0)
        results.append({name: tensor.numpy() for name, tensor in work.results().items()})
    found = errors(*results)
    assert found.keys() == ({"predictions"} if row.kind == "probe" else {"loss", "gradient"})
    assert max(found.values()) < 1e-3


def test_errors_are_relative_distances_or_shares_of_labels():
    right = {"gradient": np.array([3.0, 4.0]), "predictions": np.array([1, 2, 3, 4])}
    found = {"gradient": np.array([3.0, 5.0]), "predictions": np.array([1, 2, 3, 9])}
    assert errors(right, found) == {"gradient": 0.2, "predictions": 0.25}


@pytest.mark.outputs
def test_prepared_episodes_need_neither_snakemake_nor_the_emulator(tmp_path):
    options = ["--config", "preset=smoke", "--only", "cswm/pong", "--data", tmp_path]
    assert contrastlab(tmp_path, "bench", "--prepare", *options) == ""
    for missing in ("snakemake", "ale_py"):
        (tmp_path / f"{missing}.py").write_text("raise ImportError")
    os.environ["PYTHONPATH"] = str(tmp_path)

    report = json.loads(contrastlab(tmp_path, "bench", "--json", "--repeats", 1, *options))

    [row] = report["rows"]
    assert (report["preset"], report["device"], row["row"]) == ("smoke", "cpu", "cswm/pong")
    assert min(row["floor_seconds"], row["plain_peak_mb"], row["tuned_peak_mb"]) > 0
    assert 0 < row["errors"]["gradient"] < 1e-3
    assert report["times_smaller_on_disk"]["pong"] > 100


@pytest.mark.outputs
def test_collecting_is_shown_as_a_share_of_the_emulators_rate(data):
    options = ["--config", "preset=smoke", "--only", "collect/boxing_skip4", "--repeats", 1]
    lines = contrastlab(data, "bench", "--data", data, *options).splitlines()
    assert "preset smoke" in lines[0]
    assert next(line for line in lines if "collect/" in line).split("|")[4].strip().endswith("%")


def test_device_check_measures_against_the_cpu_in_float32(data, monkeypatch):
    """The CPU in bfloat16 stands in for a device that computes differently."""
    [row] = chosen_rows(["cswm/shapes_immovable"])
    lowered = plan(precision="bfloat16").settings
    monkeypatch.setitem(agreement.LIMITS["bfloat16"], "gradient", 1e-3)
    check = agreement.agreement(row, lowered, prepared(SETTINGS, row.data, data), CPU)
    assert 1e-3 < check.errors["gradient"] < 1
    assert not check.passed


@pytest.mark.parametrize(
    ("seconds", "passed", "advised"),
    [
        ((4, 2, 1), (True, True, True), "precision=bfloat16, which is 4.0 times"),
        ((4, 2, 1), (True, True, False), "precision=tf32, which is 2.0 times"),
        ((4, 3.9, 3.8), (True, True, True), "precision=float32"),
        ((4, 2, 1), (False, False, False), "No precision"),
    ],
)
def test_advice_is_the_fastest_precision_that_passed(seconds, passed, advised):
    cases = zip(passed, agreement.LIMITS, seconds, strict=True)
    assert advised in advice([agreement.Agreement("cswm/pong", {}, False, *one) for one in cases])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bench", "--only", "cswm/pnog"], "did you mean cswm/pong"),
        (["bench", "--prepare"], "--prepare needs --data"),
        (["bench", "--config", "smoke"], "--config takes KEY=VALUE"),
        pytest.param(
            ["check-gpu"],
            "finds no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_bad_request_is_one_line(arguments, message, capsys):
    assert main(arguments) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
