"""Reports of unfinished builds, and records."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from contrastlab.cli import main
from contrastlab.evidence.finished import files_of, largest_block
from contrastlab.evidence.record import read_record
from contrastlab.workspace.build import Build
from tests.evidence.made_up import probe, rank, short_pong

PONG = ("preset=paper", "games=pong", "slots=1", "seeds=3")
RECORD = Path("results/recorded")


def record(*config, options=()):
    return main(["record", *options, "--config", *PONG, *config])


def everything():
    return {path: path.read_bytes() for path in RECORD.rglob("*") if path.is_file()}


def test_report_of_nothing_says_so():
    assert main(["report"]) == 0
    page = Path("results/report.html").read_text()
    assert "No training has finished" in page
    assert "96 of 96 published cells have none of ours" in page


def test_report_counts_the_finished_seeds_and_names_the_rest():
    build = short_pong()
    next(Path("results/runs").glob("pong-cswm_ta-*/seed0/*.csv")).unlink()
    probe(build, "bvsdim/table2", lambda e, seed: 0.5 if e.method == "amdim" and not seed else None)
    assert main(["report", "--config", *PONG]) == 0
    cells = pd.read_csv("results/comparison.csv").dropna(subset="mean").groupby("model").first()
    assert cells[["mean", "seeds"]].to_numpy().tolist() == [[0.5, 1], [8, 3], [28.5, 2]]
    page = Path("results/report.html").read_text()
    assert re.search(r">table1</td><td[^>]*>5</td><td[^>]*>6<", page)
    assert "3 seeds (C-SWM-TA: 2)" in page
    assert "<b>28.5 ± 0.7</b>" in page
    assert not re.search(r"(src|href)=\"(?!#|data:)", page), "the page needs nothing else"
    assert not Path("results/table1.csv").exists(), "a partial table passes for no whole one"


def test_block_has_the_same_methods_and_seeds_in_every_game():
    job = Build({"preset": "paper", "games": "boxing,pong,tennis"}).outputs["bvsdim/table3"]
    lacking = re.compile("tennis.*stdim|seed2|pong.*noise")
    block = largest_block(job, lambda path: not lacking.search(str(path)))
    assert not any(lacking.search(str(path)) for path in files_of(block))
    assert (len(block.entries), block.seeds) == (2 * 4, (0, 1))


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


@pytest.mark.parametrize(
    ("other", "config", "message"),
    [
        ({"preset": "quick"}, "preset=quick", "a record of the paper preset"),
        ({"cswm": {"margin": 2}}, "cswm={margin: 2}", "from other settings or code"),
        ({"aligned": 50}, "seeds=3", "recorded with other scores"),
    ],
)
def test_record_loses_nothing_unless_told_to(other, config, message, capsys):
    short_pong()
    record()
    before = everything()
    short_pong(**other)
    assert record(config) == 1
    assert message in capsys.readouterr().err
    assert everything() == before
    if "preset" not in other:
        assert record(config, options=["--replace"]) == 0
        assert everything() != before
        assert {p.relative_to(RECORD).as_posix() for p in everything()} == {
            *("record.json", *read_record(RECORD).all_files())
        }


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda index: index.update(version=2), "upgrade contrastlab"),
        (lambda index: index["figures"].append("figures/lost.png"), "lost.png is missing"),
        (lambda index: index["figures"].append("../mine.txt"), "is damaged"),
    ],
)
def test_bad_record_is_refused(damage, message, capsys):
    short_pong()
    record()
    damage(index := json.loads((RECORD / "record.json").read_text()))
    (RECORD / "record.json").write_text(json.dumps(index))
    assert main(["replay"]) == 1
    assert message in capsys.readouterr().err


def test_nothing_to_record_says_so(capsys):
    assert main(["record"]) == 1
    assert "no run has finished at the quick preset" in capsys.readouterr().err
