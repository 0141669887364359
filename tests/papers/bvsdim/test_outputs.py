"""Every output of Mengistu et al., at the smoke preset."""

import json

import pandas as pd
import pytest
from PIL import Image

from contrastlab.storage.arrays import read_arrays
from tests.builds import copy_project, jobs, snakemake

pytestmark = pytest.mark.outputs

# Another game or seed would add minutes, and no rule.
CONFIG = ("preset=smoke", "games=boxing", "seeds=1")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bvsdim outputs")
    (folder / "output.txt").write_text(snakemake(folder, *CONFIG, target="bvsdim"))
    return folder


def test_every_rule_runs_and_a_second_build_has_nothing_to_do(built):
    names = {"collect", "split", "pretrain", "train_supervised", "probe", "score", "sample_views"}
    names |= {"bvsdim", "table", "welch", "figure", "image_figure"}
    assert set(jobs((built / "output.txt").read_text())) == names
    assert "Nothing to be done" in snakemake(built, *CONFIG, target="bvsdim")


def test_another_probe_trains_no_encoder(built):
    config = (*CONFIG, "bvsdim={probe: {epochs: 3}}")
    planned = jobs(snakemake(built, *config, target="results/bvsdim/table3.csv", dry=True))
    assert planned == {"probe": 5, "table": 1}


@pytest.mark.parametrize(
    ("module", "name", "scoring"),
    [
        ("probes.py", "fit_probes", {"probe": 8, "score": 1}),  # majority needs no GPU
        ("probes.py", "score_predictions", {"probe": 8, "score": 2}),
    ],
)
def test_probe_code_reruns_scoring_and_no_training(built, tmp_path, module, name, scoring):
    project = copy_project(tmp_path, (f"contrastlab/evaluation/{module}", f"{name} = {name}\n"))
    target = "results/bvsdim/table2.csv"
    planned = jobs(snakemake(built, *CONFIG, target=target, project=project, dry=True))
    assert planned == {**scoring, "table": 1}


@pytest.mark.parametrize(
    ("name", "rows"), [("table1", 2), ("table2", 2), ("table3", 3), ("table4", 7), ("tests", 22)]
)
def test_tables_come_in_three_forms(built, name, rows):
    stem = built / "results/bvsdim" / name
    assert len(pd.read_csv(stem.with_suffix(".csv"))) == rows
    for suffix in (".md", ".tex"):
        assert "Preset: smoke" in stem.with_suffix(suffix).read_text()


def test_table2_is_made_of_the_runs_scores(built):
    boxing, mean = pd.read_csv(built / "results/bvsdim/table2.csv").to_dict("records")
    assert mean["game"] == "mean (1 of the 22 games)"
    methods = [column.removesuffix("_mean") for column in boxing if column.endswith("_mean")]
    assert len(methods) == 10
    for method in methods:
        files = built.glob(f"results/runs/boxing_skip4-{method}-*/seed0/probe*.csv")
        scores = pd.concat(map(pd.read_csv, files)).query("split == 'test'")
        expected = scores.groupby("categories")["f1"].mean().mean()
        assert boxing[f"{method}_mean"] == pytest.approx(expected, abs=1e-4)


def test_encoders_leave_their_records(built):
    runs = [json.loads(p.read_text()) for p in built.glob("results/runs/*/seed0/run.json")]
    assert len({json.dumps(run["settings"]["recipe"]) for run in runs}) == 10
    assert all(run["stages"]["pretraining"]["steps"] > 0 for run in runs)


@pytest.mark.parametrize("name", ["ratios", "games", "views"])
def test_figure_comes_with_what_it_draws(built, name):
    stem = built / "results/bvsdim" / name
    assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    saturation = Image.open(stem.with_suffix(".png")).convert("HSV").getchannel("S")
    assert saturation.getextrema()[1] > 100, "axes and text alone are grey"
    if name == "views":
        arrays = read_arrays(stem.with_suffix(".npz"))
        changed = dict(zip(arrays["methods"], arrays["changed"], strict=True))
        assert 0 < changed["bvsdim_gl_ll_0.80"] < 0.01
        assert changed["bvsdim_noise_gl_ll_0.80"] == pytest.approx(0.2, abs=0.01)
    else:
        # Four methods, on two splits, for the game and the mean.
        assert pd.read_csv(stem.with_suffix(".csv"))["f1_mean"].between(0, 1).sum() == 4 * 2 * 2
