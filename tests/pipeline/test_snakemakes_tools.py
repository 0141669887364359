"""After a build, Snakemake's own options see the whole graph, and do what its manual says."""

import os
import re
import shutil
import time

import pytest

from contrastlab.pipeline.folder import dropping_what_followed
from tests.builds import SMALL, TABLE, jobs, snakemake

pytestmark = pytest.mark.slow

ONE_ROW = (*SMALL, "methods=cswm")
RULES = {"collect_shard", "merge", "index_patches", "train", "score", "table"}


@pytest.fixture
def folder(small_build, tmp_path):
    """With every result newer than what was made from it, as after a careless copy."""
    folder = shutil.copytree(small_build[0], tmp_path / "build")
    for age, pattern in enumerate(["data/*/*.h5", "runs/*/*/*.pt", "runs/*/*/*.csv", "table3*"]):
        for path in folder.glob(f"results/{pattern}"):
            os.utime(path, (time.time() - 100 * (age + 1),) * 2)
    return folder


def results(folder, pattern="runs/*-cswm-*/seed0/*"):
    files = (p for p in folder.glob(f"results/{pattern}") if p.suffix in (".pt", ".csv", ".json"))
    return {path.name: path.read_bytes() for path in files}


def test_graphs_and_summary_show_every_job(folder):
    for option in ("--rulegraph", "--dag"):
        labels = re.findall(r'label = "(\w+)', snakemake(folder, *SMALL, options=[option]))
        assert set(labels) == RULES
    assert labels.count("train") == 3
    lines = snakemake(folder, *SMALL, options=["--summary"]).splitlines()
    rows = [line.split("\t") for line in lines if line.startswith("results/")]
    assert {(row[2], row[-1]) for row in rows} == {(rule, "no update") for rule in RULES}


def test_report_has_every_rule(folder):
    snakemake(folder, *SMALL, options=["--report", "all.html"])
    page = (folder / "all.html").read_text()
    assert all(f'"{rule}"' in page for rule in RULES)


def test_forcing_a_rule_redoes_it_and_what_follows(folder):
    [model] = folder.glob("results/runs/*-cswm-*/seed0/model.pt")
    weights, before = model.read_bytes(), model.stat().st_mtime
    output = snakemake(folder, *ONE_ROW, options=["-R", "train"])
    assert jobs(output) == {"train": 1, "score": 1, "table": 1}
    assert "step 120/120" in model.with_name("train.log").read_text()
    assert (model.read_bytes(), model.stat().st_mtime > before) == (weights, True)


def test_forcing_a_file_or_everything(folder):
    [model] = (p.relative_to(folder) for p in folder.glob("results/runs/*-cswm-*/*/model.pt"))
    planned = jobs(snakemake(folder, *SMALL, options=["-R", model], dry=True))
    assert planned == {"train": 1, "score": 1, "table": 1}
    assert jobs(snakemake(folder, *SMALL, options=["--force"], dry=True)) == {"table": 1}
    shutil.rmtree(next(folder.glob("results/data/pong_full-train-*")))
    planned = jobs(snakemake(folder, *ONE_ROW, options=["--forceall"]))
    assert (set(planned), planned["merge"]) == (RULES, 3)


def test_forced_job_that_fails_keeps_the_old_result(folder):
    before = results(folder)
    next(folder.glob("results/data/pong_full-train-*/patches-*.h5")).write_text("damaged")
    snakemake(folder, *ONE_ROW, options=["-R", "train"], fails=True)
    assert results(folder) == before
    assert jobs(snakemake(folder, *SMALL, dry=True)) == {}


def test_other_weights_take_their_old_scores_with_them(folder):
    [model], before = folder.glob("results/runs/*-cswm-*/seed0/model.pt"), results(folder)
    with dropping_what_followed(model):
        model.write_bytes(before["model.pt"])
    assert results(folder) == before
    with dropping_what_followed(model):
        model.write_text("as a GPU might have trained it")
    assert [re.sub(r"-\w{10}", "", n) for n in before.keys() - results(folder)] == [
        "scores-test.csv"
    ]


def test_touch_marks_a_table_as_up_to_date(folder):
    (folder / TABLE).write_text("edited")
    assert jobs(snakemake(folder, *SMALL, options=["--touch"])) == {"table": 1}
    assert "Nothing to be done" in snakemake(folder, *SMALL)
    assert (folder / TABLE).read_text() == "edited"


def test_deleting_all_output_leaves_no_model_or_episodes(folder):
    snakemake(folder, *SMALL, options=["--delete-all-output"])
    for pattern in ("table3*", "runs/*/*/*.pt", "runs/*/*/scores*.csv", "data/pong_full*/*.h5"):
        assert not list(folder.glob(f"results/{pattern}"))


def test_executor_without_a_shared_file_system_is_refused(tmp_path):
    options = ["--executor=contrastlab-slurm", "--jobs=1", "--shared-fs-usage", "input-output"]
    assert "shared file system" in snakemake(tmp_path, *SMALL, options=options, fails=True)
