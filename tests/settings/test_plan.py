import pytest

from tests.samples import plan


def test_rows_are_in_the_papers_order():
    models = [(method, slots) for slots in (5, 3, 1) for method in ("cswm", "cswm_er")]
    assert [(row.dataset, row.method, row.slots) for row in plan("paper").table3.rows] == [
        (dataset, *model)
        for dataset in ("pong_full", "space_invaders_full")
        for model in [*models, ("world_model_ae", 1)]
    ]


def test_narrowing_reuses_the_same_runs():
    narrow = plan(games="pong", slots=3, seeds=[7])
    assert [row.method for row in narrow.table3.rows] == ["cswm", "cswm_er", "world_model_ae"]
    assert narrow.table3.seeds == (7,)
    assert narrow.runs.keys() < plan().runs.keys()


@pytest.mark.parametrize(
    ("change", "renamed"),
    [
        ({"device": "cpu", "threads": 4, "seeds": 9}, 0),
        ({"training": {"learning_rate": "5e-4"}}, 0),
        ({"ranking": {"pool": 2}, "full_atari": {"episodes": {"test": 6}}}, 0),
        ({"world_model_ae": {"code_size": 8}}, 2),
        ({"cswm": {"beta": 0.1}}, 6),
        ({"cswm": {"margin": 2}}, 12),
        ({"full_atari": {"games": {"pong": {"warmup": [58, 90]}}}}, 7),
        ({"a3c": {"seed": 1}}, 14),
    ],
)
def test_setting_renames_only_the_runs_that_use_it(change, renamed):
    assert len(plan(**change).runs.keys() - plan().runs.keys()) == renamed


def test_runs_train_on_train_and_are_scored_on_test_which_avoids_both_others():
    planned = plan()
    for name, run in planned.runs.items():
        test = planned.data[planned.scorings[planned.scoring_of[name]].data]
        assert (test.dataset, test.split) == (run.dataset, "test")
        assert [planned.data[earlier].split for earlier in test.earlier] == ["train", "validation"]
        assert run.data == test.earlier[0]


def test_checkpoint_is_known_by_its_content(tmp_path):
    def data(name, content):
        (tmp_path / name).write_bytes(content)
        planned = plan(games="pong", full_atari={"checkpoints": {"pong": tmp_path / name}})
        assert not planned.agents
        return planned.data.keys()

    assert data("a.tar", b"one") == data("b.tar", b"one") != data("a.tar", b"two")
