"""Further scores, names and settings of an experiment's methods, from the config to the table."""

from pathlib import Path

import pandas as pd
import pytest

from contrastlab.errors import ContrastlabError
from contrastlab.report.labels import in_words
from contrastlab.storage.scores import write_numbers
from tests.builds import run_in_process
from tests.samples import build_of, write

SCORE = """
def sizes(model, test, train, times=1):
    return {"tested": times * len(test), "trained": len(train), "trained_chance": 100}
"""
OURS = {"method": "cswm", "name": "JEPA (ours) & co", "settings": {"training.epochs": 1}}


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SCORE)
    experiment = {"datasets": "rooms", "methods": ["cswm", OURS]}
    experiment["scores"] = ["r2", "probe", {"score": "mine.py:sizes", "options": {"times": 10}}]
    experiment["settings"] = {"ranking.horizons": [2], "grids.seed": 3}
    rooms = {"gym": "contrastlab.worlds.two_rooms:contrastlab/TwoRooms-v0", "steps": 3, "pool": 3}
    rooms |= {"train_episodes": 14, "test_episodes": 6}
    build = build_of(experiments={"x": experiment}, datasets={"rooms": rooms}, pictures=False)
    output = build.captioned("experiments/x")
    for path in output.paths():
        run_in_process(build, f"results/{path}")
    return output


@pytest.mark.slow
def test_each_score_is_a_column_and_the_caption_names_what_affects_it(planned):
    write(planned, Path("results"))
    table, tests = (pd.read_csv(f"results/experiments/x/{n}.csv") for n in ("table", "welch"))
    ranked = ["hits1_global_2", "hits1_local_2"]
    assert tests["score"].tolist() == [*ranked, "f1", "r2", "tested", "trained"]
    assert table["method"].tolist() == ["cswm", OURS["name"]]
    assert table[["tested_mean", "trained_mean", "trained_chance"]].iloc[0].tolist() == [
        60,
        14,
        100,
    ]
    assert table["r2_mean"][0] != table["r2_mean"][1]
    latex = Path("results/experiments/x/table.tex").read_text()
    assert r"preset: for ranking, horizons [2]. JEPA (ours) \& co has epochs 1." in latex

    for row in planned.rows:
        for seed in row.seeds:
            write_numbers(
                Path("results", row.path(seed, row.more_files[-1])), {"f1": 1, "a": 2, "b": 3}
            )
    with pytest.raises(ContrastlabError, match="two scores are called f1"):
        write(planned, Path("results"))


def test_changes_in_words():
    changes = ["full_atari.episodes.train=50", "training.batch_size=8", "full_atari.seed=1"]
    assert in_words(changes) == "batch size 8; for full Atari, training episodes 50, seed 1"


@pytest.mark.slow
def test_a_users_score_cannot_take_a_built_in_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("def r2(model, test, train):\n    return 1\n")
    experiment = {"datasets": "shapes", "methods": "cswm", "scores": [{"score": "mine.py:r2"}]}
    with pytest.raises(SystemExit):
        run_in_process(build_of(experiments={"x": experiment}, pictures=False), "experiments")
    assert "r2 is the name of a built-in score" in capsys.readouterr().err


def test_a_swept_option_cannot_also_be_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("def mixed(batch, share=0):\n    pass\n")
    method = {"sampler": "mine.py:mixed", "options": {"share": 1}}
    experiment = {"datasets": "shapes", "methods": [method], "sweep": {"options.share": [2, 3]}}
    with pytest.raises(ContrastlabError, match="share is swept"):
        build_of(experiments={"x": experiment}).captioned("experiments/x")
