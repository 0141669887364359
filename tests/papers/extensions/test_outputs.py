"""The leaderboard and the other tables that neither paper has, at the smoke preset."""

import json
from math import nan

import pandas as pd
import pytest

import contrastlab as cl
from contrastlab.cli import main
from contrastlab.jobs.outputs import Row
from contrastlab.papers.extensions.encoders import _summary
from contrastlab.papers.extensions.world_models import minutes_to_pass
from contrastlab.storage.files import RUN, write_json
from tests.builds import jobs, run_in_process, snakemake
from tests.samples import build_of

pytestmark = pytest.mark.slow


@pytest.fixture
def table_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(name, **settings):
        run_in_process(build_of(seeds=1, pictures=False, device="cpu", **settings), name)
        for suffix in ("md", "tex"):
            assert "Preset: smoke" in (tmp_path / f"results/{name}.{suffix}").read_text()
        return pd.read_csv(tmp_path / f"results/{name}.csv")

    return build


def test_leaderboard_has_our_runs_and_the_best_published(table_of, tmp_path):
    table = table_of("leaderboard", games="pong", full_atari={"policy": "random"})
    assert table["model"].tolist() == [
        *("cswm", "cswm_ta", "cswm_nce", "best_published"),
        *("cswm", "cswm_er", "cswm_nce", "best_published"),
    ]
    assert table["hits1_global_10_mean"][[3, 7]].tolist() == [28.2, 52.8]
    assert table["hits1_local_1_mean"][7] == 98.6

    [run] = tmp_path.glob("results/runs/pong_full-cswm_nce-*/seed0")
    scores = pd.read_csv(next(run.glob("scores-test-*.csv")))
    [cell] = scores.query(
        "protocol == 'authors' & scope == 'local' & steps == 1 & metric == 'hits1'"
    ).itertuples()
    minutes = json.loads((run / "run.json").read_text())["seconds"] / 60
    columns = ["hits1_local_1_mean", "hits1_local_1_no_change", "training_minutes"]
    assert table.loc[6, columns].tolist() == pytest.approx(
        [cell.value, cell.no_change, minutes], 1e-4
    )

    config = ["preset=smoke", "seeds=1", "games=pong", "full_atari={policy: random}"]
    assert main(["record", "kept", "--config", *config]) == 0
    assert main(["replay", "kept", "--to", "again"]) == 0
    assert pd.read_csv("again/leaderboard.csv").equals(table)
    assert "Best published" in (tmp_path / "again/report.html").read_text()
    assert (tmp_path / "kept" / run.relative_to(tmp_path / "results") / "validation.csv").exists()
    assert table["minutes_to_pass"].isna().all()  # a smaller pool is easier


@pytest.mark.parametrize(("bar", "minutes"), [(5, 1.5), (20, 3), (30, 3.5), (45, nan)])
def test_minutes_to_pass_need_every_seed(tmp_path, bar, minutes):
    row = Row(dataset="pong", method="cswm_nce", run="r", file="s.csv", seeds=(0, 1), at_scale=True)
    for seed, seconds, scores in [(0, 180, [10, 30, 40]), (1, 360, [20, 50, 25])]:
        write_json(tmp_path / row.path(seed, "run.json"), RUN, {"seconds": seconds})
        checks = pd.DataFrame({"step": [100, 200, 300], "term": "global", "value": scores})
        both = pd.concat([checks, checks.assign(term="local", value=100)])
        both.to_csv(tmp_path / row.path(seed, "validation.csv"))
    assert minutes_to_pass(tmp_path, row, "global", bar) == pytest.approx(minutes, nan_ok=True)


def test_ablation_is_of_different_models_on_validation_episodes(table_of, tmp_path):
    table = table_of("leaderboard_ablation", games="pong", full_atari={"policy": "random"})
    assert table["without"][0] == "nothing"
    assert len({p.read_bytes() for p in tmp_path.glob("results/runs/*/*/model.pt")}) == len(table)
    assert not list(tmp_path.glob("results/data/*-test-*"))


def test_encoder_leaderboard_has_the_recipe_and_its_controls(table_of, tmp_path):
    table = table_of("leaderboard_encoders", games="boxing", methods="random_cnn,centre_prediction")
    assert table[["method", "probe"]].agg(" ".join, axis=1).tolist() == [
        *("random_cnn benchmark", "random_cnn standardised", "random_cnn whitened"),
        *("centre_prediction benchmark", "centre_prediction standardised"),
    ]
    files = tmp_path.glob("results/runs/*/seed0/probe*.csv")
    tests = (pd.read_csv(file).query("split == 'test'") for file in files)
    expected = sorted(test.groupby("categories")["f1"].mean().mean() for test in tests)
    assert sorted(table["f1_mean"]) == pytest.approx(expected, abs=1e-4)
    assert table["f1_mean"][:3].nunique() == 3
    assert table["f1_untouched"].isna().all()
    assert table["training_minutes"][3] > 0


def test_encoder_ablation_is_of_different_encoders_on_validation_frames(table_of, tmp_path):
    longer = {"centre_prediction": {"updates": 16}}
    table = table_of("leaderboard_encoders_ablation", games="boxing", **longer)
    encoders = {path.read_bytes() for path in tmp_path.glob("results/runs/*/*/encoder.pt")}
    assert table["updates"][table["without"] == "nothing"].tolist() == [16, 4, 2]
    assert set(table["updates"][table["without"] != "nothing"]) == {4}
    assert len(encoders) == len(table) == 6
    files = tmp_path.glob("results/runs/*/seed0/probe*.csv")
    checks = (pd.read_csv(file).query("split == 'validation'") for file in files)
    expected = sorted(check.groupby("categories")["f1"].mean().mean() for check in checks)
    assert sorted(table["f1_mean"]) == pytest.approx(expected, abs=1e-4)


def test_encoder_summary_counts_each_game_once():
    games = ["pong", "pong", "pong", "qbert", "venture", "hero"]
    runs = pd.DataFrame({"game": games, "f1": [0.1, 0.1, 0.7, 0.5, 0.6, 1], "f1_published": 0.5})
    found = _summary(runs.assign(training_minutes=1, collapsed=0))
    figures = [found[key] for key in ("f1_mean", "f1_iqm", "f1_untouched", "improvement")]
    assert figures == pytest.approx([0.6, 0.55, 0.7, (1 / 3 + 1 / 2 + 1 + 1) / 4])


def test_three_bodies_has_each_ablation(table_of, tmp_path):
    table = table_of("three_bodies")
    assert table.iloc[-1][["model", "hits1_global_10_mean"]].tolist() == ["cswm_published", 75.5]
    models = [
        cl.load_run(next(tmp_path.glob(f"results/runs/three_bodies-{name}-*/seed0")))
        for name in table["model"][:-2]
    ]
    found = [
        (m.architecture.slots, m.architecture.slot_size, bool(m.transition.edge)) for m in models
    ]
    assert found == [(3, 4, True), (3, 4, False), (1, 12, False), (3, 4, True)]


def test_baselines_stand_beside_their_published_scores(table_of, tmp_path):
    boxing, mean = table_of("baselines", games="boxing").to_dict("records")
    assert (boxing["cpc_published"], mean["jsd_stdim_published"]) == (0.29, 0.61)
    [file] = tmp_path.glob("results/runs/boxing_skip4-cpc-*/seed0/probe*.csv")
    by_category = pd.read_csv(file).query("split == 'test'").groupby("categories")["f1"].mean()
    assert boxing["cpc_mean"] == pytest.approx(by_category.mean(), abs=1e-4)
    assert "Boxing, published" in (tmp_path / "results/baselines.md").read_text()


def test_planning_table_has_what_the_function_gives(table_of, tmp_path):
    config, target = (
        ("preset=smoke", "games=shapes", "seeds=1", "pictures=false"),
        "results/planning.csv",
    )
    table_of("planning", games="shapes")
    [run] = tmp_path.glob("results/runs/*-cswm_nce-*/seed0")
    next(run.glob("planning-*.csv")).unlink()
    assert jobs(snakemake(tmp_path, *config, target=target)) == {"score": 1, "table": 1}

    table = pd.read_csv(tmp_path / target).set_index("model")
    assert table.index.tolist() == ["cswm", "cswm_er", "cswm_nce"]
    for one in cl.planning_success(
        cl.load_run(run), "shapes_immovable", preset="smoke"
    ).itertuples():
        columns = [f"success_{one.steps}_mean", f"random_{one.steps}", f"true_state_{one.steps}"]
        assert table.loc["cswm_nce", columns].tolist() == [one.success, one.random, one.true_state]
