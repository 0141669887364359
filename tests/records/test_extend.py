"""What `contrastlab extend` builds and records. tests/cli/test_run.py has a real build."""

import json
import shutil
from pathlib import Path

import pytest

from contrastlab.cli import extend, main
from contrastlab.jobs.specs import AgentSpec
from contrastlab.jobs.tunings import choice_path
from contrastlab.pipeline.build import Build
from contrastlab.records import extending
from contrastlab.records.record import read_record
from contrastlab.storage.files import write_json, write_text
from contrastlab.storage.inputs import INPUTS, write_inputs
from contrastlab.storage.scores import CHOICE, Score, write_scores
from tests.records.made_up import KEYS
from tests.samples import ROOT, specs_of

pytestmark = pytest.mark.slow

RECORD = Path("results/recorded")
SETTINGS = {"preset": "smoke", "games": "pong", "slots": 3, "seeds": 1}


def command(*words, **settings):
    given = SETTINGS | settings
    return main([*words, "--config", *(f"{key}={json.dumps(given[key])}" for key in given)])


def make_up(files):
    for path in (Path(file) for file in files if file.endswith(".csv")):
        write_scores(path, [Score(*key, 5, 1, 0) for key in KEYS])


def recorded(name, **settings):
    """Records an output, and then deletes its runs."""
    make_up(f"results/{path}" for path in Build(SETTINGS | settings).output(name).paths())
    assert command("record", **settings) == 0
    shutil.rmtree("results/runs")


def rows(name):
    [part] = read_record(RECORD)
    return part.outputs[name].rows


@pytest.fixture
def trained(monkeypatch):
    """The method and seed of each run that is built. Its scores and episodes are made up."""

    def build(arguments):
        files = [word for word in arguments if word.startswith("results/")]
        assert files == arguments[: len(files)] != []
        make_up(files)
        runs = (Path(file) for file in files if "/data/" not in file)
        found.extend((run.parts[2].split("-")[1], run.parent.name) for run in runs)

    found = []
    monkeypatch.setattr(extend, "build_with_display", build)
    monkeypatch.setattr(extending, "read_checksum", lambda path: "episodes")
    return found


def test_only_the_seeds_that_the_record_lacks_are_built(trained):
    recorded("table1", methods="cswm", seeds=2)
    assert command("extend", "table1", seeds=3, methods=["cswm", "cswm_ta"]) == 0
    assert trained == [("cswm", "seed2"), *(("cswm_ta", f"seed{seed}") for seed in range(3))]
    assert [row.seeds for row in rows("table1")] == [(0, 1, 2)] * 2


def test_recorded_runs_complete_a_figure_and_an_experiment(trained):
    recorded("table3", methods="cswm")
    entry = {"datasets": "pong_full", "methods": ["cswm", "cswm_er"], "baseline": "cswm"}
    assert command("extend", "experiments/x", experiments={"x": entry}) == 0
    assert trained == [("cswm_er", "seed0")]
    assert [row.method for row in rows("experiments/x")] == ["cswm", "cswm_er"]
    shutil.rmtree("results/runs")
    assert command("extend", "figure4") == 0
    assert rows("figure4") == Build(SETTINGS).output("figure4").rows


def test_outputs_that_gain_no_run_are_left_alone(trained):
    recorded("table1", preset="overnight", methods="cswm")
    assert command("extend", "table3", preset="paper", methods="cswm") == 0
    [paper] = (part for part in read_record(RECORD) if part.preset == "paper")
    assert "table3" in paper.outputs
    assert "table1" not in paper.outputs


def test_tuning_is_not_repeated(trained):
    build = Build(SETTINGS | {"methods": "cswm_ta"})
    [tuning] = (row.tuning for row in build.output("table2").rows)
    chosen = build.graph.specs[tuning].candidates[-1]
    write_json(Path(choice_path(tuning)), CHOICE, chosen.model_dump())
    recorded("table2", methods="cswm_ta")
    shutil.rmtree("results/tunings")
    assert command("extend", "table2", methods="cswm_ta") == 0
    assert not trained
    assert command("extend", "table2", methods="cswm_ta", seeds=2) == 0
    assert trained == [("cswm_ta", "seed1")]
    assert [(row.run, row.seeds) for row in rows("table2")] == [(chosen.run, (0, 1))]


def test_other_episodes_are_refused_before_any_training(trained, capsys):
    build = Build(SETTINGS)
    row = build.output("table1").rows[0]
    checksums = {build.graph.specs[row.run].data: "other episodes"}
    write_inputs(Path("results", row.path(0, "train.log")), checksums)
    recorded("table1")
    assert command("extend", "table1", seeds=2) == 1
    assert "No seed was trained" in capsys.readouterr().err
    assert not trained


def test_another_agent_is_refused_before_any_training(trained, capsys):
    curve = Path("results/agents", *specs_of(Build(SETTINGS).graph, AgentSpec), "curve.csv")
    write_text(curve, "one")
    recorded("table3")
    write_text(curve, "another")
    assert command("extend", "table3", seeds=2) == 1
    assert f"{curve.parent} is not what" in capsys.readouterr().err
    assert not trained


def test_rows_of_other_code_are_refused_before_any_training(trained, capsys):
    recorded("table1")
    run = rows("table1")[0].run
    (RECORD / "runs" / run).rename(RECORD / "runs/older")
    index = RECORD / "record.json"
    index.write_text(index.read_text().replace(run, "older"))
    assert command("extend", "table1", seeds=2) == 1
    assert "from other settings or code" in capsys.readouterr().err
    assert not trained


def test_welchs_tests_stand_for_their_tables_and_a_picture_for_nothing(capsys):
    assert extending.scored_outputs_in(Build(SETTINGS), "welch") == ["table1", "table2", "table3"]
    recorded("table1")
    assert command("extend", "figure1") == 1
    assert "figure1 shows no scores" in capsys.readouterr().err


def test_new_seeds_join_our_record_from_before_the_correction_of_ties(trained):
    shutil.copytree(ROOT / "results/recorded", RECORD)
    settings = {"preset": "paper", "slots": 1, "seeds": 6, "methods": "cswm"}
    for path in RECORD.glob("runs/pong-*/*/*.inputs.json"):  # the episodes here are made up
        write_json(path, INPUTS, {"episodes": {}})
    assert command("extend", "table1", **settings) == 0
    assert trained == [("cswm", "seed5")]
    [part] = (part for part in read_record(RECORD) if part.preset == "paper")
    [row] = (row for row in part.outputs["table1"].rows if row.run.startswith("pong-cswm-k1"))
    assert row.seeds == tuple(range(6))
