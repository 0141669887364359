"""Table 3 and the papers' plans, through real Snakemake and the real emulator."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import torch
from PIL import Image

from contrastlab.cli import main
from contrastlab.config.games import labelled_games
from contrastlab.config.sources import user_settings
from contrastlab.data.reader import read_episodes
from contrastlab.pipeline.build import Build
from tests.builds import TABLE, jobs, snakemake
from tests.pinned import tiny_build
from tests.samples import ROOT

pytestmark = pytest.mark.slow

# More slot counts would add minutes, and no kind of job. tests/papers builds the other game.
SMOKE = ("preset=smoke", "slots=3", "games=pong")


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke build")
    (folder / "output.txt").write_text(snakemake(folder, *SMOKE))
    return folder


def test_smoke_says_that_it_is_scaled_down(smoke):
    before_any_job = (smoke / "output.txt").read_text().partition("Job stats")[0]
    assert re.search("^contrastlab: preset smoke.*scaled down", before_any_job, re.MULTILINE)


def test_table_is_made_of_the_runs_scores(smoke):
    table = pd.read_csv(smoke / TABLE)
    assert len(table) == 3
    assert set(zip(table["seeds"], table["preset"], strict=True)) == {(2, "smoke")}
    assert table.filter(like="hits1").stack().between(0, 100).all()
    for row in table.itertuples():
        files = list(smoke.glob(f"results/runs/{row.dataset}-{row.model}-k{row.slots}-*/*/sc*.csv"))
        scores = pd.concat(map(pd.read_csv, files))
        assert (len(files), len(scores)) == (2, 2 * 24)
        cell = "protocol == 'authors' and scope == 'local' and steps == 10 and metric == 'hits1'"
        assert row.hits1_local_10_mean == pytest.approx(scores.query(cell).value.mean(), abs=0.01)
    assert len(pd.read_csv(smoke / "results/table3_seeds.csv")) == 3 * 2 * 24
    for suffix in ("md", "tex"):
        assert (smoke / f"results/table3.{suffix}").read_text().count("World Model (AE)") == 1


def test_finished_runs_are_scored_before_more_are_trained(smoke):
    started = re.findall(r"^localrule (train|score):", (smoke / "output.txt").read_text(), re.M)
    after_last_training = started[::-1].index("train")
    assert len(started) == 12
    assert after_last_training <= 3


def test_runs_data_and_agents_leave_their_records(smoke):
    pictures = list(smoke.glob("results/**/*.png"))
    assert Counter(path.stem for path in pictures) == {"loss": 6, "sheet": 3, "curve": 1}
    assert all(Image.open(path).convert("L").getextrema()[0] < 100 for path in pictures)
    for path in smoke.glob("results/runs/*/*/run.json"):
        run = json.loads(path.read_text())
        assert (path.parent.name, run["settings"]["network"]["width"]) == (f"seed{run['seed']}", 16)
        assert run["seconds"] > 0
        assert run["settings"]["arithmetic"]["precision"] == "float32"
        assert run["versions"]["torch"].startswith("2.")
        log = path.with_name("train.log").read_text()
        assert f"training on {run['device']}" in log
        assert "step 8/8" in log
    summaries = [json.loads(path.read_text()) for path in smoke.glob("results/data/*/summary.json")]
    assert sorted(summary["episodes"] for summary in summaries) == [4, 8, 12]


def test_each_training_split_is_indexed_once(smoke):
    planned = jobs((smoke / "output.txt").read_text())
    assert (planned["index_patches"], planned["train"]) == (1, 6)


def test_later_splits_are_told_of_the_earlier_ones(tmp_path):
    output = snakemake(tmp_path, "preset=smoke", "games=pong", dry=True)
    commands = re.findall(
        r'run_job collect .*"earlier": \[([^]]*)\], .*"out": \S+pong_full-(\w+)-', output
    )
    told = {split: re.findall(r"pong_full-(\w+)-", earlier) for earlier, split in commands}
    assert told == {"train": [], "validation": ["train"], "test": ["train", "validation"]}


def test_each_trainings_curve_and_record_are_targets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = ["train", "pretrain", "train_supervised", "train_decoder", "train_agent"]
    one_of = {job.rule: job for job in Build({"preset": "smoke"}).graph.jobs.values()}
    folders = [Path(one_of[rule].with_seed("7").output).parent for rule in rules]
    curves = [folder / "loss.csv" for folder in folders[:-1]] + [folders[-1] / "curve.csv"]
    target = " ".join(map(str, [*curves, *(folder / "run.json" for folder in folders)]))
    output = snakemake(tmp_path, "preset=smoke", target=target, dry=True)
    for rule, curve in zip(rules, curves, strict=True):
        assert re.search(
            rf"rule {rule}:\n( .*\n){{0,1}} +output: .*{re.escape(str(curve))}", output
        )


def test_rank_reads_what_the_workflow_wrote(smoke, capsys):
    model = next(smoke.glob("results/runs/pong_full-world_model_ae-*/seed0/model.pt"))
    episodes = next(smoke.glob("results/data/pong_full-test-*/episodes.h5"))
    assert main(["rank", str(model), str(episodes), "--forgive-duplicates", "--json"]) == 0
    stored = pd.read_csv(next(model.parent.glob("scores-*.csv")))
    local = stored.query("protocol == 'authors' and scope == 'local' and metric == 'hits1'")
    assert [row["hits1_local"] for row in json.loads(capsys.readouterr().out)] == list(local.value)


def test_second_run_has_nothing_to_do(smoke):
    assert "Nothing to be done" in snakemake(smoke, *SMOKE)
    assert "Nothing to be done" in snakemake(smoke, *SMOKE, "threads=2", "device=cpu")


def test_narrowing_remakes_the_table(smoke, tmp_path):
    copy = shutil.copytree(smoke, tmp_path / "copy")
    output = snakemake(copy, "preset=smoke", "games=Pong", "slots=3", "seeds=[1]")
    assert jobs(output) == {"table": 1}
    assert pd.read_csv(copy / TABLE)["seeds"].tolist() == [1, 1, 1]


def made_on_pong(folder):
    splits = map(read_episodes, sorted(folder.glob("results/data/pong_full-*/episodes.h5")))
    [run] = folder.glob("results/runs/pong_full-cswm-k3-*/seed0")
    [scores] = run.glob("scores-*.csv")
    weights = {name: t.tolist() for name, t in torch.load(run / "model.pt")["weights"].items()}
    return [split.frames.tobytes() for split in splits], weights, scores.read_text()


def test_cores_change_no_episode_weight_or_score(smoke, tmp_path):
    """One core against two, with the trained agent given back as a checkpoint."""
    agent = shutil.copy(
        next(smoke.glob("results/agents/pong-*/agent.pt")), tmp_path / "my agent.pt"
    )
    config = ["preset=smoke", "games=pong", "slots=3", "seeds=1", "device=cpu", "pictures=false"]
    config += ["table3={methods: cswm}", f"full_atari={{checkpoints: {{pong: '{agent}'}}}}"]
    snakemake(tmp_path, *config, cores=1)
    assert made_on_pong(tmp_path) == made_on_pong(smoke)
    assert "baby-a3c checkpoint" in (tmp_path / "results/table3.md").read_text()

    agent.rename(tmp_path / "moved.pt")
    moved = [setting.replace("my agent.pt", "moved.pt") for setting in config]
    assert set(jobs(snakemake(tmp_path, *moved))) <= {"table"}, "a moved agent is the same one"


def test_paper_plans_280_trainings(tmp_path):
    output = snakemake(tmp_path, "preset=paper", dry=True)
    assert (jobs(output)["train"], jobs(output)["train_agent"]) == (280, 2)
    assert "contrastlab: preset paper, for table3." in output
    assert "scaled down" not in output


def test_paper_plans_bvsdim_on_all_22_games(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build = Build({"preset": "paper"})
    planned = build.pending(build.files_of("bvsdim"))
    rules = Counter(job.rule for job in planned)
    data = " ".join(job.folder for job in planned if job.step == "collect_long")
    collected = Counter(re.findall(r"(\w+)_skip(\d+)-", data))
    assert {game for game, skip in collected if skip == "4"} == set(labelled_games())
    assert (len(collected), set(collected.values())) == (22 + 16, {2})
    # Table 1, Table 2, and the ratios that Table 2 lacks.
    assert rules["pretrain"] == 3 * ((22 + 16) * 2 + 22 * 7 + 5 * 7)
    assert rules["train_supervised"] == 3 * 336


@pytest.mark.parametrize("name", ["table3", "bvsdim/table4"])
def test_output_with_nothing_to_show_says_so(tmp_path, name):
    output = snakemake(tmp_path, "games=shapes", target=f"results/{name}.csv", dry=True, fails=True)
    assert f"{name} has nothing to show with these games" in output


def test_snakefile_imports_nothing_heavy(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    output = snakemake(tmp_path, "preset=smoke", dry=True)
    loaded = set(re.findall(r"^import time:.*\| +([\w.]+)$", output, re.MULTILINE))
    assert "contrastlab.jobs.graph" in loaded
    assert not {"torch", "pandas", "ale_py"} & loaded


def test_rules_name_every_input_of_their_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    named = set(re.findall(r'upstream\("(\w+)", "(\w+)"\)', text))
    tiny_build.make_project(tmp_path)
    build = Build(user_settings())
    planned = [
        *build.graph.jobs.values(),
        *(build.graph[build.files_of(n)[0]] for n in build.outputs),
    ]
    needed = {(j.rule, name) for j in planned for name in [*j.inputs, *j.after] if j.needs(name)}
    assert needed | {("score", "pretraining")} == named  # which only an encoder's own score needs


def test_build_at_the_paper_preset_starts_with_its_cost(tmp_path):
    config = ["preset=paper", "games=pong_full", "methods=cswm", "slots=3", "seeds=1"]
    config += ["full_atari={policy: published}", f"agents_url=file://{tmp_path}"]
    output = snakemake(tmp_path, *config, fails=True)
    assert re.search(r"this build takes about \d+\.\d core-hours.* on 2 core", output)
    assert "pong-v4/model.40.tar could not be fetched" in output
