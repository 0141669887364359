"""Reports of unfinished builds, and records."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from contrastlab.cli import main
from contrastlab.jobs.specs import AgentSpec
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.history import record_build
from contrastlab.records.finished import finished_part, showable_part
from contrastlab.records.merging import add_record
from contrastlab.records.record import Record, files_in_record, read_record, write_record
from contrastlab.storage.files import write_text
from contrastlab.storage.inputs import write_inputs
from tests.records.made_up import probe, rank, short_pong
from tests.samples import specs_of

pytestmark = pytest.mark.slow

PONG = ("preset=paper", "games=pong", "slots=1", "seeds=3")
RECORD = Path("results/recorded")


def record(*config, options=()):
    return main(["record", *options, "--config", *PONG, *config])


def output(name):
    [part] = read_record(RECORD)
    return part.outputs[name]


def everything():
    return {path: path.read_bytes() for path in RECORD.rglob("*") if path.is_file()}


def test_report_of_nothing_says_so():
    assert main(["report"]) == 0
    page = Path("results/report.html").read_text()
    assert "No training has finished" in page
    assert "96 of its 96 scores were not run" in page


def test_report_counts_the_finished_seeds_and_names_the_rest():
    build = short_pong()
    next(Path("results/runs").glob("pong-cswm_ta-*/seed0/*.csv")).unlink()
    probe(build, "bvsdim/table2", lambda e, seed: 0.5 if e.method == "amdim" and not seed else None)
    assert main(["report", "--config", *PONG]) == 0
    cells = pd.read_csv("results/comparison.csv").dropna(subset="mean").groupby("model").first()
    assert cells[["mean", "seeds"]].to_numpy().tolist() == [[0.5, 1], [8, 3], [28.5, 2]]
    page = Path("results/report.html").read_text()
    assert re.search(r"Table 1: immovable[^<]*</td><td[^>]*>5</td><td[^>]*>6<", page)
    assert "3 seeds (C-SWM-TA: 2)" in page
    assert "<b>28.5 ± 0.7</b>" in page
    assert not re.search(r"(src|href)=\"(?!#|data:)", page), "the page needs nothing else"
    assert not Path("results/table1.csv").exists(), "a partial table passes for no whole one"


def test_report_with_the_wrong_settings_does_not_replace_a_good_one(capsys):
    record_build("ended", "smoke", ["table3"], {})
    assert main(["report"]) == 1
    assert "as in --config preset=smoke" in capsys.readouterr().err


def test_unfinished_experiment_keeps_its_finished_lines_and_their_tests():
    entry = {"datasets": "pong", "methods": ["srn", "cswm", "cswm_ta"], "baseline": "cswm"}
    job = Build({"experiments": {"x": entry}}).outputs["experiments/x"]
    part = finished_part(job, lambda path: not re.search("srn|cswm_ta.*seed1", str(path)))
    assert [(line.method, line.baselines) for line in part.rows] == [
        ("cswm", ()),
        ("cswm_ta", (0,)),
    ]
    assert part.seeds == (0,)


def test_block_has_the_same_methods_and_seeds_in_every_game():
    job = Build({"preset": "paper", "games": "boxing,pong,tennis"}).outputs["bvsdim/table3"]
    lacking = re.compile("tennis.*stdim|seed2|pong.*noise")
    block = showable_part(job, lambda path: not lacking.search(str(path)))
    assert not any(lacking.search(str(path)) for path in block.paths())
    assert (len(block.rows), block.seeds) == (2 * 4, (0, 1))


def test_record_grows_piece_by_piece_and_replays_without_the_runs():
    short_pong(seeds=2)
    assert record() == 0
    shutil.rmtree("results/runs")
    short_pong(seeds=[2])
    shapes = Build({"preset": "paper", "games": "shapes", "seeds": 1})
    rank(shapes, "table1", lambda row, seed: 90 if row.method == "cswm_er" else 10)
    assert record("games=shapes") == record() == 0
    shutil.rmtree("results/runs")

    assert main(["replay"]) == 0
    table = pd.read_csv("results/replayed/table1.csv")
    assert table[["dataset", "hits1_global_10_mean", "seeds"]].to_numpy().tolist() == [
        *(["shapes_immovable", 10, 1], ["shapes_immovable", 90, 1], ["pong", 8, 3], ["pong", 28, 3])
    ]
    claims = pd.read_csv("results/replayed/claims.csv", index_col="id")
    assert claims.loc["time_aligned_doubles", "ours_verdict"] == "supported"
    assert {"welch.tex", "protocols.md", "report.html"} <= {
        path.name for path in Path("results/replayed").iterdir()
    }


@pytest.mark.parametrize("message", ["from other settings or code", "recorded with other scores"])
def test_record_loses_nothing_unless_told_to(message, capsys, monkeypatch):
    short_pong()
    record()
    before = everything()
    if "code" in message:
        monkeypatch.setattr("contrastlab.jobs.names.unaliased_revision", lambda step: "edited")
    short_pong(aligned=50)
    assert record() == 1
    assert message in capsys.readouterr().err
    assert everything() == before
    assert record(options=["--replace"]) == 0
    assert everything() != before
    assert {p.relative_to(RECORD).as_posix() for p in everything()} == {
        *("record.json", *files_in_record(read_record(RECORD)))
    }


def test_run_that_is_scored_again_at_another_scale_is_no_longer_the_papers():
    short_pong()
    record()
    assert [row.at_scale for row in output("table1").rows] == [True, True]
    short_pong(ranking={"pool": 10})
    assert record("ranking={pool: 10}", options=["--replace"]) == 0
    assert [row.at_scale for row in output("table1").rows] == [False, False]


def test_games_are_recorded_one_by_one_and_each_is_replaced_alone(capsys):
    def piece(game, epochs, options=()):
        given = {"preset": "quick", "games": game, "seeds": 1, "training": {"epochs": epochs}}
        rank(Build(given), "figure4", lambda row, seed: epochs)
        config = [f"{key}={value}" for key, value in given.items()]
        return main(["record", *options, "--config", *config])

    assert piece("pong", 1) == piece("space_invaders", 2) == piece("pong", 1) == 0
    assert piece("pong", 3, ["--replace"]) == 0
    assert "and dropped 6;" in capsys.readouterr().out
    figure = output("figure4")
    assert [row.dataset for row in figure.rows] == ["space_invaders_full"] * 6 + ["pong_full"] * 6
    assert "full_atari.training.epochs=2" in figure.changes


def test_tuned_rows_and_an_experiments_baselines_survive_a_second_record():
    def add(name, job):
        new = Record(preset="quick", outputs={name: job})
        new.files = {path: [] for path in job.paths()}
        for file in new.files:
            write_text(Path("source", file), "")
        add_record(new, Path("source"), RECORD, replace=False)
        return output(name)

    figure = Build({"games": "pong"}).outputs["figure3"]
    rows = tuple(row.model_copy(update={"run": row.run or row.tuning}) for row in figure.rows)
    figure = figure.model_copy(update={"rows": rows})
    assert add("figure3", figure) == add("figure3", figure) == figure
    for methods in (["cswm", "cswm_ta"], ["cswm_ta", "cswm"]):
        entry = {"datasets": "pong", "methods": methods, "baseline": "cswm"}
        job = Build({"experiments": {"x": entry}}).outputs["experiments/x"]
        assert add("experiments/x", job) == job


def test_runs_on_two_trainings_of_an_agent_are_not_mixed(capsys):
    def piece(method, curve, options=()):
        shutil.rmtree("results/runs", ignore_errors=True)
        rank(build, "table3", lambda row, seed: 50 if row.method == method else None)
        agent = Path("results/agents", *specs_of(build.graph, AgentSpec))
        write_text(agent / "curve.csv", curve)
        write_text(agent / "run.json", method)  # which has the time of the training
        return record(options=options)

    build = Build({"preset": "paper", "games": "pong", "slots": 1, "seeds": 3})
    assert piece("cswm", "one") == piece("world_model_ae", "one") == 0
    assert piece("cswm_er", "another") == 1
    assert "was another training" in capsys.readouterr().err
    assert piece("cswm_er", "another", ["--replace"]) == 0
    assert [row.method for row in output("table3").rows] == ["cswm_er"]


def test_seeds_on_other_episodes_are_refused_or_replace_the_recorded_ones(capsys):
    def piece(seed, checksum, options=()):
        shutil.rmtree("results/runs", ignore_errors=True)
        short_pong(seeds=[seed])
        for folder in Path("results/runs").glob("*/seed*"):
            write_inputs(folder / "train.log", {"pong-train": checksum})
        return record(options=options)

    assert piece(0, "one") == piece(1, "one") == 0
    before = everything()
    assert piece(2, "another") == 1
    assert re.search(r"recorded/runs/\S+seed0 used other episodes", capsys.readouterr().err)
    assert everything() == before
    assert piece(2, "another", ["--replace"]) == 0
    assert [row.seeds for row in output("table1").rows] == [(2,), (2,)]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda index: index.update(version=6), "upgrade contrastlab"),
        (lambda index: index["parts"][0].update(figures=["lost.png"]), "lost.png is missing"),
        (lambda index: index["parts"][0].update(figures=["../mine.txt"]), "is damaged"),
        (lambda index: index["parts"][0].update(preset="../.."), "is damaged"),
        (lambda index: index.update(parts=[]), "is damaged"),
    ],
)
def test_bad_record_is_refused(damage, message, capsys):
    short_pong()
    record()
    damage(index := json.loads((RECORD / "record.json").read_text()))
    (RECORD / "record.json").write_text(json.dumps(index))
    assert main(["replay"]) == 1
    assert message in capsys.readouterr().err


def test_replay_without_a_record_says_where_ours_is(capsys):
    assert main(["replay"]) == 1
    assert "in a clone of contrastlab" in capsys.readouterr().err


def test_nothing_to_record_says_so(capsys):
    assert main(["record"]) == 1
    assert "no run has finished at the quick preset" in capsys.readouterr().err


def test_record_of_version_1_replays_to_the_same_tables(monkeypatch):
    """The archive has what release 1c0e7d4 recorded and replayed of tests/pinned/project."""
    # Rendering its many figures would take most of a minute.
    monkeypatch.setattr(
        Figure, "savefig", lambda _, path, **how: Image.new("L", (1, 1)).save(path, "png")
    )
    shutil.unpack_archive(Path(__file__).with_name("recorded_by_1c0e7d4.tar.xz"), filter="data")
    old = json.loads(Path("recorded/record.json").read_text())
    Path("recorded/figures").mkdir(exist_ok=True)
    for name in old["figures"]:  # left out for their size
        Image.new("L", (1, 1)).save(Path("recorded", name))
    [found] = read_record(Path("recorded"))
    assert (old["version"], found.outputs.keys()) == (1, old["outputs"].keys())
    assert {path for output in found.outputs.values() for path in output.paths()} == {*old["files"]}

    assert main(["replay", "recorded"]) == 0
    tables = list(Path("replayed").rglob("*.csv"))
    assert len(tables) > 20
    for path in tables:
        if (before := pd.read_csv(path, dtype=str)).empty:
            assert not Path("results", path).exists()
            continue
        # Claims have been reworded, and a probe that only guesses now counts as collapsed.
        same = [name for name in before if not re.search("claim|evidence|collapsed", name)]
        filled = before[same].notna()  # an empty interval over games has been filled in since
        after = pd.read_csv(Path("results", path), dtype=str)[same]
        assert after.where(filled).equals(before[same]), path
    assert not Path("results/replayed/figure6.png").exists(), "it would have one point"
    write_record(Path("recorded"), [found])
    assert read_record(Path("recorded")) == [found]
