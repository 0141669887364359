import pytest

from contrastlab.errors import ContrastlabError
from tests.samples import bvsdim


def runs(outputs, name):
    return {(entry.game, entry.method): entry.run for entry in outputs.jobs[name].entries}


def test_paper_preset_is_the_papers_scale():
    outputs = bvsdim("paper")
    plan, table1 = outputs.plan, outputs.jobs["table1"]
    assert table1.seeds == (0, 1, 2)
    for skip, count in [(4, 22), (16, 16)]:
        games = {entry.game for entry in table1.entries if entry.frame_skip == skip}
        assert (len(games), games) == (count, set(table1.papers_games[skip]))
    sizes = {(job.purpose, job.steps, job.emulators) for job in plan.collections.values()}
    assert sizes == {("pretraining", 100_000, 8), ("probing", 50_000, 8)}
    for name, epochs in [("table1", 100), ("table2", 30)]:
        entry = outputs.jobs[name].entries[0]
        for job in (plan.encoders[entry.run], plan.probes[entry.probe]):
            assert list(dict(job.training).values()) == [epochs, 64, 3e-4, 15]
    assert len(runs(outputs, "ratios")) == 5 * 5 * 2


def test_outputs_share_their_runs_and_methods_their_probe_set():
    outputs = bvsdim(bvsdim={"ratios": {"values": [0.7, 0.8]}})
    table2 = runs(outputs, "table2")
    for name in ("table3", "table4", "games"):
        assert runs(outputs, name).items() <= table2.items()
    assert len(runs(outputs, "ratios").items() & table2.items()) == 2 * 2
    readers = [*outputs.plan.probes.values(), *outputs.plan.supervised.values()]
    assert len({job.division for job in readers}) == 2 * 2  # games and frame skips


def test_probe_setting_trains_no_encoder_again():
    before, after = bvsdim().plan, bvsdim(bvsdim={"probe": {"learning_rate": 0.1}}).plan
    assert before.encoders == after.encoders
    assert {job.features for name, job in after.probes.items() if name in before.probes} == {
        "majority"
    }


@pytest.mark.parametrize(
    ("overrides", "games", "seeds"),
    [
        ({}, ("boxing", "pong"), (0, 1)),
        ({"games": "shapes,MsPacman", "seeds": [7]}, ("ms_pacman",), (7,)),
        ({"games": "pong", "bvsdim": {"games": "hero", "seeds": 1}}, ("hero",), (0,)),
    ],
)
def test_top_level_games_and_seeds_reach_this_paper_too(overrides, games, seeds):
    outputs = bvsdim(**overrides)
    assert (outputs.settings.games, outputs.settings.seeds) == (games, seeds)
    assert not outputs.jobs["table2"].changes


@pytest.mark.parametrize("preset", ["smoke", "quick", "overnight"])
def test_other_presets_are_scaled_down(preset):
    ours, papers = bvsdim(preset).settings, bvsdim("paper").settings
    assert len(ours.games) < len(papers.games)
    assert ours.table1.training.epochs <= ours.training.epochs < papers.training.epochs


def test_users_training_reaches_table1_but_not_the_other_paper():
    assert bvsdim(training={"epochs": 5}, network={"channels": 5}).settings == bvsdim().settings
    table1 = bvsdim("paper", bvsdim={"training": {"epochs": 5}}).settings.table1
    assert (table1.training.epochs, table1.probe.epochs) == (5, 100)


def test_outputs_with_nothing_to_show_are_absent():
    assert set(bvsdim(games="qbert").jobs) == {"table1", "table2", "table3", "games"}
    assert not bvsdim(games="shapes").jobs


def test_output_owns_up_only_to_changes_that_bear_on_it():
    jobs = bvsdim(cswm={"beta": 0.1}, bvsdim={"table1": {"probe": {"epochs": 1}}}).jobs
    assert jobs["table1"].changes == ("bvsdim.table1.probe.epochs=1",)
    assert jobs["table2"].changes == ()


def test_spellings_of_a_method():
    given = ["ST-DIM-C", "bvsdim_gl_ll_.8", "BVS-DIM-GL-0.625"]
    names = ("stdim_c", "bvsdim_gl_ll_0.80", "bvsdim_gl_0.625")
    assert bvsdim(bvsdim={"methods": given}).settings.methods == names


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"methods": "stdim"}, "bvsdim.methods: unknown method; did you mean stdim_"),
        ({"methods": "bvsdim_gl_0.4"}, "must be from 0.5 to 1"),
        ({"methods": ["bvsdim_gl_0.8", "bvsdim_gl_0.80"]}, "given twice"),
        ({"games": "enduro"}, "bvsdim.games: this game has no RAM labels"),
        ({"training": {"batch_size": 2}}, "bvsdim.training.batch_size"),
        ({"table1": {"frameskip": {"frames": 6}}}, "multiple of 4"),
        ({"data": {"emulators": 100}}, "raise data.steps or lower data.emulators"),
    ],
)
def test_bad_setting_is_named(section, message):
    with pytest.raises(ContrastlabError, match=message):
        bvsdim(bvsdim=section)


def test_lower_precision_is_owned_up_to():
    assert bvsdim(precision="bfloat16").jobs["table2"].changes == ("precision=bfloat16",)
