"""A record that holds rows of several scales and warm-ups."""

import hashlib
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from contrastlab.cli import main
from contrastlab.pipeline import build as builds
from contrastlab.pipeline.build import Build
from contrastlab.records.best import best_of, with_all_seeds
from contrastlab.records.record import read_record
from contrastlab.records.replay import shown_outputs, verdicts_of
from tests.records.made_up import probe, rank

pytestmark = pytest.mark.slow

RECORD = Path("results/recorded")
SETTINGS = {"games": "pong", "slots": 1, "seeds": 3}


def add(table, means, **settings):
    """Records runs of the methods in `means`. Seed n scores the method's mean, plus n - 1."""
    shutil.rmtree("results/runs", ignore_errors=True)
    given = SETTINGS | settings
    rank(
        Build(given),
        table,
        lambda r, seed: means[r.method] + seed - 1 if r.method in means else None,
    )
    assert main(["record", "--config", *(f"{k}={json.dumps(v)}" for k, v in given.items())]) == 0


def verdicts():
    found = verdicts_of(with_all_seeds(read_record(RECORD)), RECORD)
    return found.comparison.dropna(subset="mean"), found.claims_cases.query("source != 'published'")


def test_replay_shows_the_best_of_each_row_and_compares_only_like_with_like():
    add("table1", {"cswm": 8}, preset="paper")
    add("table1", {"cswm": 2, "cswm_ta": 20}, preset="quick", slots=[1, 3])
    add("table1", {"cswm": 50, "cswm_ta": 60}, preset="smoke")
    assert main(["replay"]) == 0

    table = pd.read_csv("results/replayed/table1.csv")
    assert table[["slots", "hits1_global_10_mean", "preset", "scale"]].to_numpy().tolist() == [
        *([3, 2, "quick", "other"], [3, 20, "quick", "other"]),
        *([1, 8, "paper", "paper"], [1, 20, "quick", "other"]),
    ]
    lines = Path("results/replayed/table1.md").read_text().splitlines()
    assert [line.split("|")[-2].strip() for line in lines[2:6]] == [
        *["quick"] * 2,
        "paper",
        "quick",
    ]
    assert "Compare only scores of the same scale" in lines[-1]
    assert set(pd.read_csv("results/replayed/welch.csv")["slots"]) == {3}
    cells, cases = verdicts()
    assert cells.query("slots == '1'").groupby("model")["mean"].first().tolist() == [8, 20]
    assert cases[
        ["source", "mean_a", "mean_b", "preset"]
    ].drop_duplicates().to_numpy().tolist() == [["other_scale", 20, 2, "quick"]]
    smoke = pd.read_csv("results/replayed/by_preset/smoke/table1.csv")
    assert smoke["hits1_global_10_mean"].tolist() == [50, 60]


def test_a_lone_baseline_on_many_games_displaces_no_comparison():
    def shown_after(preset, games, methods):
        build = Build({"preset": preset, "games": games, "seeds": 1})
        probe(build, "bvsdim/table2", lambda row, _: 0.5 if row.method in methods else None)
        assert main(["record", "--config", f"preset={preset}", f"games={games}", "seeds=1"]) == 0
        best = shown_outputs(best_of(with_all_seeds(read_record(RECORD))))["bvsdim/table2"]
        return best.preset, {row.method for row in best.rows}

    both = {"random_cnn", "stdim_c"}
    shown_after("quick", "boxing", both)
    assert shown_after("paper", "boxing,pong,tennis", {"random_cnn"}) == ("quick", both)
    assert shown_after("paper", "boxing", both) == ("paper", both)


def test_seeds_of_one_run_add_up_across_presets():
    means = {"cswm": 8, "cswm_ta": 28}
    add("table1", means, preset="overnight", seeds=[0])
    assert verdicts()[1]["verdict"].tolist() == ["not enough evidence"]
    add("table1", means, preset="paper", seeds=[1, 2])
    rows = best_of(with_all_seeds(read_record(RECORD))).outputs["table1"].rows
    assert [row.seeds for row in rows] == [(0, 1, 2)] * 2
    assert verdicts()[1][["source", "seeds", "verdict"]].to_numpy().tolist() == [
        ["ours", 3, "supported"]
    ]


def test_one_seed_at_the_papers_settings_hides_no_smaller_finding():
    add("table1", {"cswm": 8, "cswm_ta": 28}, preset="paper", seeds=1)
    add("table1", {"cswm": 2, "cswm_ta": 20}, preset="quick")
    assert verdicts()[1][["source", "seeds", "verdict"]].to_numpy().tolist() == [
        *(["ours", 1, "not enough evidence"], ["other_scale", 3, "seen"])
    ]


def test_changed_settings_stand_beside_the_papers_and_never_hide_them():
    add("table1", {"cswm": 8, "cswm_ta": 28}, preset="paper")
    add("table1", {"cswm": 70, "cswm_ta": 90}, preset="paper", seeds=5, cswm={"margin": 2})
    assert len(read_record(RECORD)) == 2
    assert set(verdicts()[0]["mean"]) == {8, 28}


@pytest.mark.parametrize(
    ("change", "parts"), [({"full_atari": {"policy": "random"}}, 1), ({"cswm": {"margin": 2}}, 2)]
)
def test_only_a_setting_that_a_data_set_reads_keeps_its_rows_apart(change, parts):
    add("table1", {"cswm": 8}, preset="paper")
    add("table1", {"cswm": 9}, preset="paper", slots=3, **change)
    assert len(read_record(RECORD)) == parts


def test_table_and_comparison_prefer_the_same_version_of_a_row():
    add("table1", {"cswm": 70}, preset="smoke", seeds=5, cswm={"margin": 2})
    add("table1", {"cswm": 10}, preset="smoke")
    [row] = best_of(with_all_seeds(read_record(RECORD))).outputs["table1"].rows
    assert (row.changes, set(verdicts()[0]["mean"])) == ((), {10})


def test_only_published_agents_are_at_scale_and_two_warm_ups_are_never_compared(monkeypatch):
    Path("agent.tar").write_bytes(b"weights")
    settings = {"preset": "paper", "games": "space_invaders"}
    given = {"full_atari": {"checkpoints": {"space_invaders": "agent.tar"}}}
    assert not any(row.at_scale for row in Build(settings | given).output("table3").rows)
    monkeypatch.setitem(
        builds.PUBLISHED_AGENTS, "space_invaders", hashlib.sha256(b"weights").hexdigest()
    )
    assert all(row.at_scale for row in Build(settings | given).output("table3").rows)

    add("table3", {"cswm": 90}, **settings, seeds=5)
    add("table3", {"cswm": 80, "cswm_er": 40}, **settings, **given)
    cells, cases = verdicts()
    assert set(cells["mean"]) == {91, 40}
    assert set(cases["source"]) == {"ours"}
    assert {*cases["mean_a"], *cases["mean_b"]} == {80, 40}


def test_record_of_version_2_opens_whole():
    add("table1", {"cswm": 8, "cswm_ta": 28}, preset="paper")
    before, [part] = read_record(RECORD), json.loads((RECORD / "record.json").read_text())["parts"]
    at_scale = {name: [row["run"] for row in o["rows"]] for name, o in part["outputs"].items()}
    old = {"format": "contrastlab.record", "version": 2, **part, "at_scale": at_scale}
    (RECORD / "record.json").write_text(json.dumps(old))
    assert read_record(RECORD) == before
