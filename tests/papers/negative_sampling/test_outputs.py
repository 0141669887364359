"""The outputs of Biza et al., at the smoke preset. It takes minutes: see `make test-outputs`."""

import json

import pandas as pd
import pytest
from PIL import Image

from contrastlab.storage.arrays import read_arrays
from tests.builds import jobs, rules_besides, snakemake

pytestmark = pytest.mark.outputs

# More seeds, slot counts or games would add minutes, and no rule. test_workflow.py draws the
# pictures, and tests/pinned builds Figure 6, which is Pong's.
CONFIG = ("preset=smoke", "slots=3", "seeds=1", "pictures=false")
CONFIG += ("games=[shapes, cubes, space_invaders]",)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    (folder / "output.txt").write_text(snakemake(folder, *CONFIG, target="negative_sampling"))
    return folder


def test_every_rule_runs_and_a_second_build_has_nothing_to_do(built):
    of_encoders = ("split", "pretrain", "train_supervised", "probe", "sample_views")
    others = ("table_and_figure", "experiment", "compare", "page")
    names = {"negative_sampling", *rules_besides(*of_encoders, "download_agent", *others)}
    assert set(jobs((built / "output.txt").read_text())) == names
    assert "Nothing to be done" in snakemake(built, *CONFIG, target="negative_sampling")


def test_one_seed_gives_reasons_and_no_p(built):
    tests = pd.read_csv(built / "results/welch.csv")
    assert set(tests["reason"]) == {"one seed"}
    assert tests["p"].isna().all()
    assert tests["difference"].notna().all()


@pytest.mark.parametrize(
    ("name", "rows", "lines"),
    [("table1", 6, 6), ("table2", 3, 3), ("control", 4, 4), ("welch", 42, 7)],
)
def test_other_tables_come_in_three_forms(built, name, rows, lines):
    assert len(pd.read_csv(built / f"results/{name}.csv")) == rows
    markdown, latex = ((built / f"results/{name}.{end}").read_text() for end in ("md", "tex"))
    assert markdown.count("|\n") == lines + 2
    assert sum(" & " in line for line in latex.partition(r"\midrule")[2].splitlines()) == lines
    assert "Preset: smoke" in markdown


def test_table2_trains_with_what_validation_chose(built):
    for row in pd.read_csv(built / "results/table2_seeds.csv").drop_duplicates("run").itertuples():
        [choice] = built.glob(f"results/tunings/{row.dataset}-{row.model}-k3-*/choice.json")
        files = (choice, built / f"results/runs/{row.run}/seed0/run.json")
        choice, run = (json.loads(path.read_text()) for path in files)
        assert choice["scoring"].startswith("validation-")
        rate = run["settings"]["training"]["learning_rate"]
        assert rate == choice["learning_rate"] == row.learning_rate


def test_another_ranking_trains_no_candidate_again(built):
    planned = jobs(
        snakemake(built, *CONFIG, "ranking={pool: 2}", target="results/table2.csv", dry=True)
    )
    assert (planned["tune"], "train" in planned) == (3, False)


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, 7])
def test_figure_comes_with_what_it_draws(built, number):
    stem = built / f"results/figure{number}"
    assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    saturation = Image.open(stem.with_suffix(".png")).convert("HSV").getchannel("S")
    assert saturation.getextrema()[1] > 100, "axes and text alone are grey"
    if number in (3, 4):
        points = pd.read_csv(stem.with_suffix(".csv"))
        assert len(points) == {3: 5 * 10, 4: 3 * 2}[number]
        assert points["mean"].between(0, 100).all()
    else:
        arrays = read_arrays(stem.with_suffix(".npz"))
        assert len(arrays if number == 1 else arrays["models"]) == (3 if number == 1 else 2)
