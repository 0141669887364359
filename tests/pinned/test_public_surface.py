"""Programs written against the releases, which use all that docs/architecture.md promises.

Add to it when a release adds to the surface. Never change what is here to make it pass.
"""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch

import contrastlab as cl
from contrastlab.cli import main
from tests.samples import ROOT

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
OUTPUTS = json.loads((HERE / "outputs.json").read_text())
SCORE_COLUMNS = {"protocol", "scope", "steps", "metric", "value", "no_change", "tied"}
SMALL = {"preset": "smoke", "device": "cpu", "training": {"epochs": 1}}


@pytest.fixture
def command(tiny, tmp_path, monkeypatch, capsys):
    """Runs `contrastlab` in a copy of the tiny build, and returns what it printed."""
    monkeypatch.chdir(shutil.copytree(tiny[0], tmp_path / "copy"))

    def run(*arguments, status=0):
        found, (out, err) = main(list(map(str, arguments))), capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run


def build_and_check(targets, outputs, *options):
    targets = [*targets, *(f"results/{name}" for name in outputs)]
    run = [sys.executable, "-m", "contrastlab", "run", *targets, "--cores", "2", *options]
    done = subprocess.run(run, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    for name, columns in outputs.items():
        path = Path("results", name)
        assert path.stat().st_size, name
        if columns:
            found = np.load(path) if path.suffix == ".npz" else pd.read_csv(path)
            assert [column for column in found if column in columns] == columns, name


def test_every_table_figure_and_column(command):
    groups = ["negative_sampling", "bvsdim", "experiments", "results/experiments/sampler"]
    build_and_check(groups, OUTPUTS["tables and figures"])


@pytest.mark.parametrize("preset", ["smoke", "quick", "overnight", "paper"])
def test_every_config_key_and_preset(command, preset):
    keys = ["--configfile", HERE / "every_key.yaml", "--config", f"preset={preset}"]
    states = json.loads(command("status", "results/table3.csv", "--json", *keys))
    assert len(states["table3"]) == 280
    assert set(states["table3"].values()) == {"missing"}


def test_init_status_prune_and_keep(command, tmp_path, monkeypatch):
    settings = ["--configfile", "contrastlab.yaml", "--config", "seeds=1"]
    assert "table3" in command("status", *settings)
    assert set(json.loads(command("status", "--json"))["table3"].values()) == {"done"}

    (unused := Path("results/runs/pong-cswm-k1-0123456789/seed0")).mkdir(parents=True)
    (unused / ".train.lock").touch()
    assert unused.parent.name in command("prune", *settings)
    command("prune", "--remove")
    assert not unused.exists()

    version = {"digests": {"score": "of earlier code"}, "built": {"smoke": "2026-01-01 00:00 UTC"}}
    builds = {"format": "contrastlab.builds", "version": 1, "versions": [version]}
    Path("results/builds.json").write_text(json.dumps(builds))
    assert "differs in score" in command("keep")
    assert "results are in use" in command("keep", 1)
    assert "differs in score" in command("keep", "--undo")

    monkeypatch.chdir(tmp_path)
    command("init", "--preset", "smoke")
    assert "preset: smoke" in Path("contrastlab.yaml").read_text()


def test_report_record_and_replay(command):
    for run in Path("results/runs").iterdir():  # drawing them all would take minutes
        if not run.name.startswith("pong_full-cswm-"):
            shutil.rmtree(run)
    settings = ["--configfile", "contrastlab.yaml", "--config", "games=pong"]
    build_and_check([], OUTPUTS["against published"], *settings)
    Path("results/report.html").unlink()
    command("report", *settings)
    assert "Full Pong" in Path("results/report.html").read_text()
    command("record", "kept", "--replace", *settings)
    command("replay", "kept", "--to", "again")
    built, replayed = (pd.read_csv(f"{folder}/table3.csv") for folder in ("results", "again"))
    assert replayed["hits1_local_1_mean"].tolist() == [built["hits1_local_1_mean"][0]]


def test_estimate(command):
    shutil.rmtree(next(Path("results/runs").glob("shapes-cswm-*")))
    settings = ["--configfile", "contrastlab.yaml", "--config", "seeds=1"]
    found = json.loads(
        command("estimate", "results/control.csv", "--cores", 2, "--json", *settings)
    )
    totals = {"jobs", "core_hours", "largest_job_gb", "disk_gb"}
    assert found.keys() >= {"preset", "cores", "hours", "memory_gb", "steps", *totals}
    assert found["steps"].keys() == {"train_cswm", "score", "table"}
    assert found["steps"]["train_cswm"].keys() >= totals


def test_bench_and_check_gpu(command):
    flags = ["--only", "cswm/shapes_immovable", "--data", "frames", "--config", "preset=smoke"]
    command("bench", "--prepare", *flags)
    found = json.loads(command("bench", "--repeats", 1, "--json", *flags))
    assert found.keys() >= {"device", "hardware", "threads", "versions", "allocator", "preset"}
    assert found.keys() >= {"changes", "repeats", "times_smaller_on_disk", "rows"}
    assert found["rows"][0].keys() >= {"row", "plain_seconds", "tuned_seconds", "ratio", "errors"}
    assert found["rows"][0].keys() >= {"floor_seconds", "plain_peak_mb", "tuned_peak_mb"}
    if not torch.cuda.is_available():
        assert "no GPU" in command("check-gpu", "--repeats", 1, "--json", *flags, status=1)


def test_rank(command):
    model = next(Path("results/runs").glob("pong_full-cswm-*/seed0/model.pt"))
    episodes = next(Path("results/data").glob("pong_full-test-*/episodes.h5"))
    found = json.loads(command("rank", model, episodes, "--forgive-duplicates", "--json"))
    assert [list(row) for row in found] == [["steps", "hits1", "mrr", "hits1_local"]] * 3


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out.strip() == cl.__version__


@pytest.mark.parametrize(
    "target", ["all", "setup", "test", "test-outputs", "test-slurm", "lint", "format", "docs"]
)
def test_make_target(target):
    variables = ["CORES=3", "CONFIG=preset=smoke", "PYTHON=python3"]
    dry = ["make", "--dry-run", "--always-make", target, *variables]
    printed = subprocess.run(dry, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert ("--cores 3" in printed and "--config preset=smoke" in printed) == (target == "all")


@pytest.mark.parametrize("name", ["Shapes", "ShapesImmovable", "Cubes", "CubesImmovable"])
def test_gymnasium_id(name):
    world = gymnasium.make(f"contrastlab.envs:{name}-v0", render_mode="rgb_array")
    positions = [[0, 0], [1, 1], [2, 2], [3, 3], [4, 4]]
    frame, _ = world.reset(seed=0, options={"positions": positions})
    *_, info = world.step(4 * 4)
    assert (frame.shape, world.render().shape) == ((50, 50, 3),) * 2
    assert info["positions"][4].tolist() == [3, 4]


def test_world_models_from_python(tmp_path):
    train, test = (cl.collect(dataset="pong", split=split, **SMALL) for split in ("train", "test"))
    cl.write_episodes(path=tmp_path / "test.h5", episodes=test)
    stored = cl.read_episodes(path=str(tmp_path / "test.h5"))
    names = ["frames", "actions", "states", "lengths", "action_count", "stack", "newest_first"]
    by_name = cl.Episodes(**{name: getattr(stored, name) for name in [*names, "details", "about"]})
    by_place = cl.Episodes(*(getattr(stored, name) for name in names))
    assert len(by_name) == len(by_place) == 8

    def sampler(batch, shape, rng, beta):
        assert isinstance(batch, cl.Index)
        assert shape == cl.Shape(episodes=12, steps=10)
        aligned = cl.time_aligned(batch=batch, shape=shape, rng=rng)
        within = cl.episodic(batch=batch, shape=shape, rng=rng, beta=beta)
        return cl.Index(episode=aligned.episode, step=within.step)

    for method in ["cswm", "cswm_ta", "cswm_er", "srn", "world_model_ae", partial(sampler, beta=1)]:
        model = cl.train(episodes=train, method=method, slots=2, seed=1, **SMALL)
        assert isinstance(model, torch.nn.Module)
    cl.save_run(folder=tmp_path, model=model)
    model = cl.load_run(path=tmp_path)
    assert cl.encode(model=model, frames=by_name).shape == (8, 11, 2, 4)
    assert cl.encode(model, np.zeros((3, 6, 64, 64), np.uint8)).shape == (3, 2, 4)
    scores = cl.rank(model=model, episodes=by_place, pool=4, forgive_duplicates=True)
    assert (set(scores) >= SCORE_COLUMNS, len(scores)) == (True, 24)
    with pytest.raises(cl.ContrastlabError):
        cl.train(train, "no such method")


def test_encoders_from_python(tmp_path):
    episodes = cl.collect("boxing", "pretraining", **SMALL)
    for method in ["stdim_c", "bvsdim_gl_ll_0.80", lambda anchors, rng: anchors // 2]:
        encoder = cl.pretrain(episodes=episodes, method=method, seed=1, **SMALL)
    cl.save_run(tmp_path, encoder)
    assert cl.encode(cl.load_run(tmp_path / "encoder.pt"), episodes).shape == (120, 256)


# Release d437465 added what follows.


def test_inspect_export_and_merge(command, tmp_path, monkeypatch):
    assert "Episodes: 15" in command("inspect", "walks", "--sheet", "sheet.png")
    seed = next(Path("results/runs").glob("pong_full-cswm-*/seed0")).resolve()
    command("export", seed, "pack.zip")
    episodes = next(Path("results/data").glob("pong_full-test-*/episodes.h5"))
    assert len(json.loads(command("rank", "pack.zip", episodes, "--json"))) == 3
    monkeypatch.chdir(tmp_path)
    command("merge", "copy")
    assert Path("results/runs", seed.parent.name, "seed0/model.pt").exists()


def test_own_parts_and_scores_from_python(tmp_path):
    from tests.pinned.project import plugins

    train, test = (cl.collect("shapes", split, **SMALL) for split in ("train", "test"))
    parts = {"loss": plugins.absolute, "miner": plugins.nearest}
    for key, part in (parts | {"encoder": plugins.Pooled, "transition": plugins.Shift}).items():
        cl.train(train, "cswm", **{key: part}, **SMALL)
    model = cl.train(train, plugins.Inverse, validation=test, progress=False, **SMALL)
    assert list(model.history) == ["data", "step", "term", "value"]
    rolled, first = cl.rollout(model=model, start=test), test.actions[::11]
    np.testing.assert_allclose(
        cl.predict(model, codes=rolled[:, 0], actions=first), rolled[:, 1], atol=1e-6
    )
    assert cl.labels(episodes=test).index.names == ["episode", "frame"]
    assert cl.draw_slots(model, test, path=tmp_path / "slots.png", count=1).shape == (1, 5, 10, 10)
    plans = cl.planning_success(model=model, dataset="shapes", **SMALL)
    assert set(plans) >= {"steps", "success", "random", "true_state"}

    frames = cl.collect("boxing", "probing", **SMALL)
    encoder = cl.pretrain(frames, plugins.Slowness, **SMALL)
    scores = cl.probe(model=encoder, episodes=frames, game="boxing", seed=1, **SMALL)
    assert set(scores) >= {"split", "level", "name", "f1", "accuracy", "majority_f1"}
