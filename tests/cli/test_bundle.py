"""Handing an experiment to someone else, and taking its baselines from a record."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

from contrastlab.cli import main
from contrastlab.config.sources import user_settings
from contrastlab.pipeline.build import Build
from contrastlab.records.taking import take_recorded
from tests.builds import contrastlab, jobs, run_in_process
from tests.samples import ROOT

pytestmark = pytest.mark.slow

CODE = '''from pathlib import Path

from helper import FACTOR

Path("code_ran").touch()


# SECRET plans for the next paper
def secret(code, predicted, next_code, negative):
    return (predicted - next_code).abs().mean()


def squared(code, predicted, next_code, negative):
    """My loss."""
    return FACTOR * (predicted - next_code).square().mean() - (code - negative).abs().mean()
'''
SETTINGS = {
    "preset": "smoke",
    "seeds": 2,
    "pictures": False,
    "scratch": None,
    "datasets": {"secret_data": {"gym": "CartPole-v1"}},
    "experiments": {
        "study": {"datasets": ["shapes"], "methods": ["cswm", {"loss": "code/mine.py:squared"}]},
        "secret_study": {"datasets": ["shapes"], "methods": [{"loss": "code/mine.py:secret"}]},
    },
}
TABLES = ["table.csv", "table.md", "table.tex", "seeds.csv", "welch.csv"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("study")).joinpath("code").mkdir()
    (folder / "code/mine.py").write_text(CODE)
    (folder / "code/helper.py").write_text("FACTOR = 2\n")
    (folder / "contrastlab.yaml").write_text(yaml.safe_dump(SETTINGS))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["bundle", "study", "early.zip"]) == 1
        run_in_process(Build(user_settings()), "experiments")
        assert main(["bundle", "study", "study.zip"]) == 0
        assert main(["bundle", "results/experiments/study", "heavy.zip", "--weights"]) == 0
        assert main(["bundle", "study", "study.zip"]) == 1
        assert main(["record", "kept"]) == 0
    return folder


def same_tables(first, second):
    return all((first / name).read_bytes() == (second / name).read_bytes() for name in TABLES)


def test_replay_rebuilds_the_tables_and_runs_no_code(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["replay", str(study / "study.zip")]) == 0
    assert same_tables(
        study / "results/experiments/study", Path("results/replayed/experiments/study")
    )
    assert [path.name for path in tmp_path.iterdir()] == ["results"]


def test_unzipped_it_reruns_to_the_same_tables(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(study / "study.zip") as archive:
        archive.extractall()
    assert '"""My loss."""' in Path("code/mine.py").read_text()
    assert "torch==" in Path("pinned-versions.txt").read_text()
    run_in_process(Build(user_settings()), "experiments")
    assert same_tables(Path("tables"), Path("results/experiments/study"))


def test_it_holds_nothing_of_other_experiments_or_of_the_machine(study):
    with (
        zipfile.ZipFile(study / "heavy.zip") as heavy,
        zipfile.ZipFile(study / "study.zip") as light,
    ):
        for name in heavy.namelist():
            assert "secret" not in name
            assert b"secret" not in heavy.read(name).lower(), name
            assert str(study).encode() not in heavy.read(name), name
        more = set(heavy.namelist()) - set(light.namelist())
    assert [name.rpartition("/")[2] for name in more] == ["model.pt"] * 4


def test_code_outside_the_folder_is_refused(study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = yaml.safe_dump(SETTINGS).replace("code/", f"{study}/code/")
    Path("contrastlab.yaml").write_text(text)
    assert main(["bundle", "study", "study.zip"]) == 1
    assert not Path("study.zip").exists()
    assert "code/helper.py: move it into this folder" in capsys.readouterr().err


def test_recorded_seeds_are_not_trained_and_count_as_done(study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    experiments = {"new": {"datasets": ["shapes"], "methods": ["cswm", "cswm_er"]}}
    Path("contrastlab.yaml").write_text(yaml.safe_dump(SETTINGS | {"experiments": experiments}))
    target = "results/experiments/new"
    dry = contrastlab(tmp_path, "run", target, f"--recorded={study / 'kept'}", "--dry-run")
    assert jobs(dry)["train"] == 2

    run_in_process(Build(user_settings()), "experiments")
    assert len([*Path("results/runs").glob("*/*/model.pt")]) == 2
    tables = (Path(target), study / "results/experiments/study")
    new, old = (pd.read_csv(folder / "table.csv").iloc[0] for folder in tables)
    assert new.equals(old)
    capsys.readouterr()
    assert main(["status", target, "--json"]) == 0
    assert [*json.loads(capsys.readouterr().out)["experiments/new"].values()] == ["done"] * 4


def test_our_record_serves_an_experiment_at_the_papers_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = {"datasets": ["pong"], "methods": ["cswm", "cswm_ta"], "seeds": 6}
    longer = mine | {"settings": {"training": {"epochs": 201}}}
    build = Build({"preset": "paper", "experiments": {"mine": mine, "longer": longer}})
    record = ROOT / "results/recorded"
    assert take_recorded(build, ["experiments/longer"], record) == 0
    assert take_recorded(build, ["experiments/mine"], record) == 10
    left = [job.output for job in build.pending(build.files_of("results/experiments/mine"))]
    assert [path.split("/")[3] for path in left if path.endswith("model.pt")] == ["seed5"] * 2
