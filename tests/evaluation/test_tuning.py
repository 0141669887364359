import json
from pathlib import Path

import pytest

from contrastlab import load_run
from contrastlab.errors import ContrastlabError
from contrastlab.evaluation.tuning import choose
from contrastlab.jobs.tunings import choice_path
from contrastlab.storage.files import write_json
from contrastlab.storage.scores import CHOICE, Score, read_choice, write_scores
from tests.builds import run_in_process
from tests.samples import build_of


def test_best_mean_wins_and_a_collapsed_candidate_does_not(tmp_path):
    planned = build_of(table2={"batch_sizes": [8, 16]}, tuning={"seeds": [1000, 1001]})
    job = planned.graph.specs[planned.outputs["table2"].rows[0].tuning]
    files = [tmp_path / f"{number}.csv" for number in range(8)]
    # Two seeds a candidate: collapsed, lucky once, steady, poor.
    for path, value in zip(files, [5, 5, 60, 10, 40, 42, 20, 20], strict=True):
        authors = Score("authors", "global", 10, "mrr", 100 if value == 5 else value)
        write_scores(path, [authors, Score("described", "global", 10, "mrr", value)])

    write_json(tmp_path / "choice.json", CHOICE, choice := choose(job, files))
    assert read_choice(tmp_path / "choice.json") == (16, 5e-4)
    assert [candidate["score"] for candidate in choice["candidates"]] == [5, 35, 41, 20]


@pytest.mark.slow
def test_diverging_candidate_loses_and_the_build_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figure = {"negatives": 1, "learning_rates": [1e-3, 1e30]}
    build = build_of(games="pong", full_atari={"policy": "random"}, figure6=figure)
    path = choice_path(build.outputs["figure6"].rows[0].tuning)
    run_in_process(build, path)
    choice = json.loads(Path(path).read_text())
    assert choice["learning_rate"] == 1e-3
    lost = choice["candidates"][1]
    assert lost["score"] is None
    for name in ("run.json", "loss.csv"):  # which Snakemake expects of every training
        assert Path(f"results/runs/{lost['run']}/seed1000", name).exists()
    with pytest.raises(ContrastlabError, match="holds no model, as the loss is not finite"):
        load_run(f"results/runs/{lost['run']}/seed1000")

    build = build_of(
        games="pong", full_atari={"policy": "random"}, figure6=figure | {"learning_rates": 1e30}
    )
    path = choice_path(build.outputs["figure6"].rows[0].tuning)
    with pytest.raises(SystemExit):
        run_in_process(build, path)
    assert "every candidate" in Path(path).with_name("tune.error").read_text()


def test_damaged_choice_is_named(tmp_path):
    (tmp_path / "choice.json").write_text("[")
    with pytest.raises(ContrastlabError, match=r"choice\.json is damaged"):
        read_choice(tmp_path / "choice.json")
