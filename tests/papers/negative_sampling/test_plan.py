import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.scores import check_rankings
from contrastlab.jobs.specs import AgentSpec, FullAtariSpec, TuningSpec
from contrastlab.jobs.tunings import with_choice
from tests.samples import build_of, specs_of


def rows(report, **overrides):
    return build_of(**overrides).outputs[report].rows


def shown(report):
    return [(row.dataset, row.method, row.slots) for row in rows(report, preset="paper")]


def runs(report, **overrides):
    return {row.run for row in rows(report, **overrides)}


def test_rows_are_in_the_papers_order():
    games, baseline_and_er = ("pong", "space_invaders"), ("cswm", "cswm_er")
    assert shown("table1") == [
        *((f"{world}_immovable", m, 5) for world in ("shapes", "cubes") for m in baseline_and_er),
        *((game, m, k) for game in games for k in (5, 3, 1) for m in ("cswm", "cswm_ta")),
    ]
    assert shown("table2") == [
        (game, m, k) for game in games for k in (5, 3) for m in ("srn", "cswm", "cswm_ta")
    ]
    models = [*((m, k) for k in (5, 3, 1) for m in baseline_and_er), ("world_model_ae", 1)]
    assert shown("table3") == [(f"{game}_full", *model) for game in games for model in models]


def test_paper_preset_follows_each_data_sets_protocol():
    planned = build_of("paper")
    graph, found = planned.graph, set()
    for name in ("table1", "table2", "table3"):
        for row in planned.outputs[name].rows:
            row = with_choice(graph, row, (64, 1e-4)) if row.tuning else row
            run, scoring = (
                graph.specs[row.run],
                graph.specs[row.file.removeprefix("scores-").removesuffix(".csv")],
            )
            test = graph.specs[scoring.data]
            assert (test.dataset, test.split) == (run.dataset, "test")
            assert graph.specs[run.data].split == "train"
            assert len(row.seeds) == (5 if row.method == "srn" else 20)
            if row.method == "cswm":
                model = (run.extractor, run.slot_size, run.training.epochs)
                found.add((name, *model, test.episodes, scoring.pool, scoring.forgive_duplicates))
    assert found == {
        ("table1", "small", 2, 100, 10000, 10000, True),
        ("table1", "large", 2, 100, 10000, 10000, True),
        ("table1", "medium", 4, 200, 100, 100, False),
        ("table2", "medium", 4, 200, 1000, 100, False),
        ("table3", "medium", 4, 100, 1000, 100, True),
    }


def test_tuning_sees_validation_alone_at_seeds_of_its_own():
    planned = build_of("paper")
    graph = planned.graph
    assert all(row.tuning for name in ("table2", "figure6") for row in planned.outputs[name].rows)
    for tuning in specs_of(graph, TuningSpec).values():
        assert graph.specs[graph.specs[tuning.scoring].data].split == "validation"
        assert not set(tuning.seeds) & set(planned.settings.seeds)
        for candidate in tuning.candidates:
            training = graph.specs[candidate.run].training
            assert training.batch_size == candidate.batch_size
            assert training.learning_rate == candidate.learning_rate


def test_tuned_row_is_an_ordinary_run_of_the_chosen_settings():
    def settled(choice, **overrides):
        planned = build_of(**overrides)
        row = with_choice(planned.graph, planned.outputs["table2"].rows[1], choice)
        training = planned.graph.specs[row.run].training
        assert (training.batch_size, training.learning_rate) == choice
        return row.run

    assert settled((32, 5e-4)) in runs("table1")
    other_ranking = {"ranking": {"pool": 2}, "table2": {"batch_sizes": [8, 32]}}
    assert settled((32, 2e-3)) == settled((32, 2e-3), **other_ranking) != settled((32, 5e-4))
    with pytest.raises(ContrastlabError, match="matches no candidate"):
        settled((32, 1.0))


def test_pool_must_fit_only_the_splits_that_a_row_ranks():
    planned = build_of("quick", ranking={"pool": 500})
    check_rankings(planned.graph, planned.outputs["table3"].rows[0])
    with pytest.raises(
        ContrastlabError, match="300 validation episodes of pong must be a multiple"
    ):
        check_rankings(planned.graph, planned.outputs["table2"].rows[0])


def test_outputs_share_their_runs():
    assert runs("figure2") == runs("figure7") < runs("table1")
    tables = rows("table1") + rows("table2")
    assert all(row in tables for row in rows("figure3"))
    assert runs("figure5") < runs("table3")
    assert len(runs("figure4") & runs("table3")) == 4
    assert len(runs("control") & runs("table1")) == 2


def test_narrowing_reuses_the_same_runs():
    narrow = rows("table3", games="pong", slots=3, seeds=[7])
    assert [row.method for row in narrow] == ["cswm", "cswm_er", "world_model_ae"]
    assert {row.seeds for row in narrow} == {(7,)}
    assert {row.run for row in narrow} < runs("table3")


def test_output_with_nothing_to_show_is_absent():
    shown = set(build_of(games="shapes").groups["negative_sampling"])
    assert shown == {"table1", "control", "welch", "figure1", "figure2", "figure7"}
    assert "table2" not in build_of(slots=1).outputs


@pytest.mark.parametrize(
    ("change", "renamed"),
    [
        ({"device": "cpu", "threads": 4, "seeds": 9}, 0),
        ({"training": {"learning_rate": "5e-4"}}, 0),
        ({"ranking": {"pool": 2}, "full_atari": {"episodes": {"test": 6}}}, 0),
        ({"set_refiner": {"steps": 2}, "grids": {"seed": 1}}, 0),
        ({"world_model_ae": {"code_size": 8}}, 2),
        ({"cswm": {"beta": 0.1}}, 6),
        ({"cswm": {"margin": 2}}, 12),
        ({"full_atari": {"games": {"pong": {"warmup": [58, 90]}}}}, 7),
        ({"a3c": {"seed": 1}}, 14),
    ],
)
def test_setting_renames_only_the_runs_that_use_it(change, renamed):
    assert len(runs("table3", **change) - runs("table3")) == renamed


def test_caption_lists_only_changes_that_bear_on_it():
    report = build_of(grids={"seed": 1}, cswm={"margin": 2}).captioned
    assert report("table1").changes == ("grids.seed=1", "cswm.margin=2.0")
    assert report("table3").changes == ("cswm.margin=2.0",)
    report = build_of(training={"learning_rate": 1}, full_atari={"seed": 1}).captioned
    assert (report("table2").changes, report("figure6").changes) == ((), ("full_atari.seed=1",))


def test_checkpoint_is_known_by_its_content(tmp_path):
    def names(name, content):
        (tmp_path / name).write_bytes(content)
        planned = build_of(games="pong", full_atari={"checkpoints": {"pong": tmp_path / name}})
        assert not specs_of(planned.graph, AgentSpec)
        return specs_of(planned.graph, FullAtariSpec).keys()

    assert names("a.tar", b"one") == names("b.tar", b"one") != names("a.tar", b"two")
