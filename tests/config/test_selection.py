"""Asking for some rows of a table, in the words that the table uses."""

import pytest

from contrastlab.config.sources import parse_overrides
from contrastlab.pipeline.banner import banner
from contrastlab.report.labels import dataset_label, method_label
from tests.samples import build_of

EXPERIMENT = {"datasets": "pong", "methods": ["cswm", "cswm_ta", "cswm_er"], "baseline": "cswm_ta"}


def rows(name, *pairs):
    output = build_of(slots=3, **parse_overrides(pairs)).output(name)
    return [(row.dataset, row.method) for row in output.rows]


@pytest.mark.parametrize(
    "pairs",
    [
        ("games=pong_full", "methods=cswm_er"),
        ("games=Full Pong", "methods=C-SWM-ER"),
        ("games=pong", "methods=C-SWM-ER (β = 0.5)"),
        ("games=[Full Pong]", "table3.methods=C-SWM-ER"),
    ],
)
def test_one_row_of_table3(pairs):
    assert rows("table3", *pairs) == [("pong_full", "cswm_er")]


@pytest.mark.parametrize(
    "name", ["table1", "table3", "control", "three_bodies", "bvsdim/table2", "baselines"]
)
def test_every_row_can_be_asked_for_by_its_labels(name):
    for method, dataset in {method: dataset for dataset, method in rows(name)}.items():
        games = [] if name == "three_bodies" else [f"games={dataset_label(dataset)}"]
        assert rows(name, *games, f"methods={method_label(method)}") == [(dataset, method)]


def test_a_data_set_leaves_out_the_others_of_its_game():
    asked = "games=pong_full,space_invaders", "methods=cswm_nce"
    assert [dataset for dataset, _ in rows("leaderboard", *asked)] == [
        *("space_invaders", "pong_full", "space_invaders_full")
    ]


def test_a_method_that_a_table_can_hold_is_added_to_it():
    assert rows("table3", "games=pong", "methods=cswm_ta") == [("pong_full", "cswm_ta")]
    assert rows("leaderboard", "games=shapes", "methods=lewm") == [("shapes_immovable", "lewm")]
    wanted = [("boxing", "bvsdim_gl_0.90")]
    assert rows("bvsdim/table2", "games=boxing", "methods=BVS-DIM (GL-0.9)") == wanted


def test_figures_keep_every_method():
    assert rows("figure4", "methods=cswm_er") == rows("figure4")


def test_an_experiment_keeps_its_baseline_when_rows_before_it_go():
    build = build_of(experiments={"mine": EXPERIMENT}, methods="cswm_ta, cswm_er")
    found = [(row.method, row.baselines) for row in build.output("experiments/mine").rows]
    assert found == [("cswm_ta", ()), ("cswm_er", (0,))]


def test_banner_names_only_what_the_target_uses():
    build = build_of(methods="cswm_er", grids={"seed": 1}, cswm={"beta": 0.1})
    said = banner(build, ["results/table3.csv"])
    for word in ("Full Pong", "C-SWM-ER", "cswm.beta=0.1"):
        assert word in said
    for word in ("Shapes", "Boxing", "BVS", "(AE)", "grids.seed"):
        assert word not in said


def test_a_papers_target_leaves_out_what_the_methods_make_pointless():
    groups = build_of(methods="cswm_er").groups
    assert not {"welch", "figure6", "table2"} & set(groups["negative_sampling"])
    assert "figure4" in groups["negative_sampling"]
    assert groups["bvsdim"] == []
    assert "welch" in build_of(methods="cswm, cswm_er").groups["negative_sampling"]


def test_a_setting_that_is_copied_into_other_sections_is_said_once():
    said = banner(build_of(training={"epochs": 7}), ["table1"])
    assert said.endswith("Changed from the preset: training.epochs=7.")
