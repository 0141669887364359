"""How an experiment expands into runs."""

import shutil
from pathlib import Path

import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import SplitSpec
from contrastlab.pipeline.build import Build

MINE = """\
from helper import SHIFT

def shifted(values):
    return values + SHIFT

def first(batch, shape, rng):
    return shifted(batch)

def second(batch, shape, rng):
    return batch

def third(batch, shape, rng, share):
    return batch
"""


@pytest.fixture(autouse=True)
def _with_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    Path("helper.py").write_text("SHIFT = 1\n")
    Path("broken.py").write_text("\ndef first(:\n")
    Path("mine.npz").write_bytes(b"episodes")
    Path("photos").mkdir()


def build(own=None, **experiment):
    entry = {"datasets": "pong_full", "methods": ["cswm", "cswm_er"], **experiment}
    return Build({"experiments": {"x": entry}, "datasets": own or {}})


def rows(**how):
    return build(**how).outputs["experiments/x"].rows


def test_runs_are_shared_with_the_papers_tables():
    first = build(sweep={"cswm.beta": [0.2, 0.5]})
    table = {row.run for row in first.outputs["table3"].rows}
    assert [row.run in table for row in first.outputs["experiments/x"].rows] == [True, False, True]
    second = build(datasets="ALE/Boxing-v5", methods="ST-DIM-C, random_cnn", probe="benchmark")
    table = {entry.run for entry in second.outputs["bvsdim/table2"].rows}
    assert {row.run for row in second.outputs["experiments/x"].rows} < table
    assert first.outputs["table3"] == Build({}).outputs["table3"]


def test_line_meets_the_baseline_at_its_own_point():
    found = rows(sweep={"cswm.beta": ["0.2", 0.5], "slots": [1, 3]})
    assert [(row.method, *row.swept.values(), row.baselines) for row in found] == [
        *[("cswm", "1", ()), ("cswm", "3", (0,))],
        *[("cswm_er", "0.2", "1", (0,)), ("cswm_er", "0.2", "3", (1,))],
        *[("cswm_er", "0.5", "1", (0,)), ("cswm_er", "0.5", "3", (1,))],
    ]


def test_settings_apply_to_this_experiment_alone_and_are_owned_up_to():
    planned = build(datasets="shapes", settings={"training.epochs": 7}, seeds=[4])
    job = planned.outputs["experiments/x"]
    assert {planned.graph.specs[row.run].training.epochs for row in job.rows} == {7}
    assert (job.seeds, job.rows[0].slots) == ((4,), 5)
    assert "training.epochs=7" in job.changes
    assert planned.outputs["control"].changes == ()


@pytest.mark.parametrize("method", ["cswm", "cswm_nce"])
def test_changes_to_the_recipe_are_listed_only_where_it_is_trained(method):
    planned = build(methods=[method], settings={"cswm_nce.network.width": 7})
    assert bool(planned.captioned("experiments/x").changes) == (method == "cswm_nce")


def test_file_is_known_by_its_content():
    def runs(file):
        return rows(own={"mine": {"episodes": file}}, datasets="mine")

    before = runs("mine.npz")
    assert runs(shutil.copy("mine.npz", "moved.npz")) == before
    Path("mine.npz").write_bytes(b"Episodes")
    assert runs("mine.npz") != before


def test_any_game_takes_the_rules_that_it_is_not_given():
    given = {"full_atari": {"games": {"Breakout": {"frame_skip": 2}}}}
    experiments = {"x": {"datasets": ["breakout_full", "Pacman"], "methods": "cswm"}}
    splits = Build(given | {"experiments": experiments}).graph.specs.values()
    splits = [spec for spec in splits if isinstance(spec, SplitSpec)]
    rules = {job.game: job.rules for job in splits if job.dataset in ("breakout_full", "pacman")}
    assert (rules["breakout"].frame_skip, rules["breakout"].rows) == (2, (0, 210))
    assert (rules["pacman"].frame_skip, rules["pacman"].warmup) == (4, (51, 52))


PHOTOS = {"own": {"photos": {"images": "photos"}}, "datasets": "photos"}


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"method": "cswm"}, "did you mean methods"),
        ({"datasets": "brekout_full"}, "did you mean breakout_full"),
        ({"datasets": "combat"}, "unknown data set"),
        ({"datasets": ["pong", "Pong"]}, "given twice"),
        ({"methods": "cswm_re"}, "did you mean cswm_"),
        ({"methods": []}, "give 1 to 64 methods"),
        ({"methods": ["cswm", "amdim"]}, "use separate experiments"),
        ({"methods": ["cswm", "cswm"]}, "same name"),
        ({"methods": "mine.py:first"}, "write {KEY: mine.py:first}, where KEY is one of sampler"),
        ({"methods": [{"sampler": "mine.py"}]}, "as in mine.py:my_function"),
        ({"methods": [{"sampler": "mine.py:frist"}]}, "did you mean first"),
        ({"methods": [{"sampler": "lost.py:first"}]}, "lost.py does not exist"),
        ({"methods": [{"sampler": "broken.py:first"}]}, "broken.py, line 2 is not valid Python"),
        ({"methods": [{"sampler": "mine.py:first", "name": "x" * 61}]}, "use 1 to 60 printable"),
        ({"methods": [{"sampler": "mine.py:shifted"}]}, r"must take \(batch, shape, rng\)"),
        ({"methods": [{"sampler": "mine.py:third"}]}, "needs share"),
        ({"methods": [{"sampler": "mine.py:third", "options": {"shar": 1}}]}, "mean share"),
        ({"sweep": {"beta": [0, 1]}}, "did you mean cswm.beta"),
        ({"baseline": "cswm_ta"}, "not among the methods"),
        ({"sweep": {"cswm.bta": [0, 1]}}, "did you mean beta"),
        ({"sweep": {"cswm.beta": [0, 2]}}, "less than or equal to 1"),
        ({"sweep": {"cswm.beta": [1, 1]}}, "none twice"),
        ({"sweep": {"a3c.steps": [1, 2]}}, "changes none of these runs"),
        ({"sweep": {"cswm.beta": [*range(17)], "slots": [*range(16)]}}, "more than 256"),
        ({"settings": {"device": "cpu"}}, "device cannot"),
        ({"own": {"pong": {"gym": "A-v0"}}}, "pong is a built-in name"),
        ({"own": {"a/b": {"gym": "A-v0"}}}, "use up to 60 letters"),
        ({"own": {"mine": {"gym": "A-v0", "images": "photos"}}}, "give one of"),
        ({"own": {"mine": {"episodes": "lost.h5"}}, "datasets": "mine"}, "lost.h5 does not exist"),
        (PHOTOS, "needs episodes"),
        (PHOTOS | {"methods": "stdim_c"}, "needs frames in time order"),
    ],
)
def test_mistake_is_named(how, message):
    with pytest.raises(ContrastlabError, match=message):
        build(**how)


@pytest.mark.parametrize("name", ["more_seeds", "seed_study", "seed1"])
def test_name_that_mentions_seeds_is_a_target_like_any_other(name):
    planned = Build({"experiments": {name: {"datasets": "pong", "methods": "cswm"}}})
    folder = f"results/experiments/{name}"
    assert planned.files_of(folder) == planned.files_of("experiments") == [f"{folder}/table.csv"]


def test_custom_method_keeps_a_name_that_a_built_in_one_got_later():
    Path("views.py").write_text("def vae(anchors, rng):\n    return anchors\n")
    planned = build(datasets="pong", methods=[{"views": "views.py:vae"}])
    [row] = planned.outputs["experiments/x"].rows
    assert planned.graph.specs[row.run].method.name == "custom_views"
