import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import FramesSpec, ProbeSpec, RunSpec, SupervisedSpec
from contrastlab.papers.bvsdim.scores import published_games
from tests.samples import build_of, specs_of


def outputs_of(planned):
    names = (name for name in planned.outputs if name.startswith("bvsdim/"))
    return {name.removeprefix("bvsdim/"): planned.outputs[name] for name in names}


def runs(planned, name):
    return {(row.dataset, row.method): row.run for row in outputs_of(planned)[name].rows}


def test_paper_preset_is_the_papers_scale():
    planned = build_of("paper")
    plan, table1 = planned.graph, outputs_of(planned)["table1"]
    assert table1.seeds == (0, 1, 2)
    for skip, count in [(4, 22), (16, 16)]:
        games = {row.dataset for row in table1.rows if row.frame_skip == skip}
        assert (len(games), games) == (count, published_games(skip))
    sizes = {(job.purpose, job.steps, job.emulators) for job in specs_of(plan, FramesSpec).values()}
    assert sizes == {("pretraining", 100_000, 8), ("probing", 50_000, 8)}
    for name, epochs in [("table1", 100), ("table2", 30)]:
        row = outputs_of(planned)[name].rows[0]
        for job in (plan.specs[row.run], plan.specs[row.file.removesuffix(".csv")]):
            assert list(dict(job.training).values()) == [epochs, 64, 3e-4, 15]
    assert len(runs(planned, "ratios")) == 5 * 5 * 2


def test_outputs_share_their_runs_and_methods_their_probe_set():
    planned = build_of(bvsdim={"ratios": {"values": [0.7, 0.8]}})
    table2 = runs(planned, "table2")
    for name in ("table3", "table4", "games"):
        assert runs(planned, name).items() <= table2.items()
    assert len(runs(planned, "ratios").items() & table2.items()) == 2 * 2
    readers = specs_of(planned.graph, ProbeSpec) | specs_of(planned.graph, SupervisedSpec)
    assert len({spec.splits for spec in readers.values()}) == 2 * 2  # games and frame skips


def test_probe_setting_trains_no_encoder_again():
    before, after = build_of().graph, build_of(bvsdim={"probe": {"learning_rate": 0.1}}).graph
    assert specs_of(before, RunSpec) == specs_of(after, RunSpec)
    kept = [spec for name, spec in specs_of(after, ProbeSpec).items() if name in before.specs]
    assert {spec.features for spec in kept} == {"majority"}


@pytest.mark.parametrize(
    ("overrides", "games", "seeds"),
    [
        ({}, ("boxing", "pong"), (0, 1)),
        ({"games": "shapes,MsPacman", "seeds": [7]}, ("ms_pacman",), (7,)),
        ({"games": "pong", "bvsdim": {"games": "hero", "seeds": 1}}, ("hero",), (0,)),
    ],
)
def test_top_level_games_and_seeds_reach_this_paper_too(overrides, games, seeds):
    planned = build_of(**overrides)
    assert (planned.settings.bvsdim.games, planned.settings.bvsdim.seeds) == (games, seeds)
    assert not outputs_of(planned)["table2"].changes


@pytest.mark.parametrize("preset", ["smoke", "quick", "overnight"])
def test_other_presets_are_scaled_down(preset):
    ours, papers = build_of(preset).settings.bvsdim, build_of("paper").settings.bvsdim
    assert len(ours.games) < len(papers.games)
    assert ours.table1.training.epochs <= ours.training.epochs < papers.training.epochs


def test_users_training_reaches_table1_but_not_the_other_paper():
    assert (
        build_of(training={"epochs": 5}, network={"channels": 5}).settings.bvsdim
        == build_of().settings.bvsdim
    )
    table1 = build_of("paper", bvsdim={"training": {"epochs": 5}}).settings.bvsdim.table1
    assert (table1.training.epochs, table1.probe.epochs) == (5, 100)


def test_outputs_with_nothing_to_show_are_absent():
    assert outputs_of(build_of()).keys() - outputs_of(build_of(games="qbert")) == {
        "table4",
        "ratios",
    }
    assert not outputs_of(build_of(games="shapes"))


def test_output_owns_up_only_to_changes_that_bear_on_it():
    build = build_of(cswm={"beta": 0.1}, bvsdim={"table1": {"probe": {"epochs": 1}}})
    jobs = {name: build.captioned(f"bvsdim/{name}") for name in ("table1", "table2")}
    assert jobs["table1"].changes == ("bvsdim.table1.probe.epochs=1",)
    assert jobs["table2"].changes == ()


def test_spellings_of_a_method():
    given = ["ST-DIM-C", "bvsdim_gl_ll_.8", "BVS-DIM-GL-0.625"]
    names = ("stdim_c", "bvsdim_gl_ll_0.80", "bvsdim_gl_0.625")
    assert build_of(bvsdim={"methods": given}).settings.bvsdim.methods == names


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
        build_of(bvsdim=section)


def test_lower_precision_is_owned_up_to():
    assert outputs_of(build_of(precision="bfloat16"))["table2"].changes == ("precision=bfloat16",)
