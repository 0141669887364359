"""The committed record: it opens, the manual quotes it, and it shows the papers' effects."""

import runpy

import pandas as pd
import pytest
from PIL import Image

from contrastlab.cli import main
from contrastlab.evidence.record import read_record
from tests.samples import ROOT

RECORD = ROOT / "results/recorded"
# What 100 test episodes add to the spread between seeds, in points.
NOISE = 5
# One of an episode's 11 states, in percent.
LOCAL_CHANCE = 100 / 11


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    assert main(["replay", str(RECORD), "--to", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def cells(replayed):
    return pd.read_csv(replayed / "comparison.csv").dropna(subset="mean")


def hits(cells, data, steps, scope="global"):
    found = cells.query("row == @data and steps == @steps and scope == @scope")
    return found.query("metric == 'hits1'").set_index("model")["mean"]


def test_manual_quotes_the_record(replayed):
    refresh = runpy.run_path(str(ROOT / "docs/refresh.py"))
    for page in refresh["PAGES"]:
        assert refresh["PLACE"].search(page.read_text())
        assert page.read_text() == refresh["filled"](page, replayed), "run `make docs`"
    with Image.open(refresh["PICTURE"]) as picture:
        assert picture.text["Points"] == refresh["points"](replayed), "run `make docs`"


def test_record_is_small_and_holds_only_what_it_lists():
    files = [path for path in RECORD.rglob("*") if path.is_file()]
    names = {path.relative_to(RECORD).as_posix() for path in files}
    assert names == {"record.json", *read_record(RECORD).all_files()}
    assert {path.suffix for path in files} <= {".csv", ".json", ".png"}
    assert sum(path.stat().st_size for path in files) < 5e6


def test_short_atari_at_the_papers_settings_is_near_the_published_scores(cells):
    short = cells.query("table == 'table1' and metric == 'hits1' and slots == 1")
    assert len(short) == 12
    assert set(short["scale"]) == {"paper"}
    assert set(short["seeds"]) == {3}
    assert short[short["difference"].abs() > 2 * short["published_std"] + NOISE].empty


def test_time_aligned_negatives_double_the_baseline_on_pong(cells):
    pong = hits(cells, "pong", 10)
    assert pong["cswm_ta"] >= 2 * pong["cswm"]


def test_episodic_negatives_repair_immovable_shapes(cells):
    shapes = hits(cells, "shapes_immovable", 10)
    assert shapes["cswm"] < 40
    assert shapes["cswm_er"] > 80


@pytest.mark.parametrize("run", ["cubes_immovable-cswm_er", "pong-srn"])
def test_cubes_and_srn_predict_far_better_than_no_change(run):
    (scores,) = RECORD.glob(f"runs/{run}-*/seed0/scores-test-*.csv")
    ranked = pd.read_csv(scores).query("steps == 10 and metric == 'hits1'")
    assert len(ranked) == 4
    assert (ranked["value"] > 5 * ranked["no_change"]).all()


def test_episodic_negatives_trade_global_for_local_on_space_invaders(cells):
    overall = hits(cells, "space_invaders_full", 10)
    assert overall["cswm_er"] < overall["cswm"]
    local = hits(cells, "space_invaders_full", 1, "local")
    assert local["cswm_er"] > max(local["cswm"], 2 * LOCAL_CHANCE)


def test_stdim_and_bvsdim_beat_the_random_cnn_and_random_pairs(replayed):
    games = pd.read_csv(replayed / "bvsdim/table2.csv").set_index("game")
    learned = games[["stdim_c_mean", "bvsdim_gl_ll_0.80_mean"]].min(axis=1, skipna=False)
    controls = games[["random_cnn_mean", "stdim_r_mean"]].max(axis=1, skipna=False)
    assert (learned > controls).all()
