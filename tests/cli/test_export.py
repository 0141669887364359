"""Packs: `contrastlab export`, what opens them, and those in models/."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
import yaml

import contrastlab as cl
from contrastlab.cli import main
from contrastlab.data.reader import read_checksum
from contrastlab.pipeline.build import Build
from contrastlab.storage import packs
from tests.builds import SMALL, run_in_process
from tests.samples import ROOT, walker, write_npz

pytestmark = pytest.mark.slow


@pytest.fixture
def seed(small_build, tmp_path, monkeypatch):
    """A seed's folder, which has been exported as pack.zip."""
    monkeypatch.chdir(shutil.copytree(small_build[0], tmp_path / "build"))
    [folder] = Path("results/runs").glob("pong_full-cswm-*/seed0")
    assert main(["export", str(folder), "pack.zip"]) == 0
    return folder


def test_pack_opens_as_its_folder_does_and_says_how_to_make_its_data(seed, capsys):
    packed, original = cl.load_run("pack.zip"), cl.load_run(seed)
    torch.testing.assert_close(packed.state_dict(), original.state_dict(), rtol=0, atol=0)
    assert len(packed.history)
    assert packed.history.equals(original.history)

    with zipfile.ZipFile("pack.zip") as pack:
        assert {"run.json", next(seed.glob("scores-*.csv")).name} < set(pack.namelist())
        settings, about = yaml.safe_load(pack.read("contrastlab.yaml")), pack.read("pack.json")
    data = json.loads(about)["data"]
    assert {name.split("-")[1] for name in data} == {"train", "test"}
    graph = Build(settings).graph
    assert all(graph[one["command"].split()[-1]] and one["checksum"] for one in data.values())

    capsys.readouterr()
    [test] = Path("results/data").glob("pong_full-test-*/episodes.h5")
    assert main(["rank", "pack.zip", str(test)]) == 0
    ranked = capsys.readouterr().out
    assert main(["rank", str(seed / "model.pt"), str(test)]) == 0
    assert ranked == capsys.readouterr().out


def test_pack_has_the_settings_of_its_test_data_and_none_of_the_machine(seed):
    Path("contrastlab.yaml").write_text("preset: smoke\nscratch: /mine\n")
    other_test_set = ["--config", *SMALL, "full_atari.episodes.test=16"]
    assert main(["export", str(seed), "other.zip", *other_test_set]) == 0
    assert main(["export", str(seed), "mine.zip", "--config", *SMALL]) == 0
    for name in ("other.zip", "mine.zip"):
        with zipfile.ZipFile(name) as pack:
            settings, about = yaml.safe_load(pack.read("contrastlab.yaml")), pack.read("pack.json")
        assert not {"scratch", "device"} & set(settings)
        assert len(json.loads(about)["data"].keys() & Build(settings).graph.specs) == 2


def test_bundled_models_open_and_are_small():
    paths = sorted(ROOT.glob("models/*.zip"))
    games = ("pong", "space_invaders")
    assert [path.stem for path in paths] == [game + end for game in games for end in ("", "_full")]
    assert sum(path.stat().st_size for path in paths) < 10e6
    assert all(cl.load_run(path).action_count == 6 for path in paths)


def test_export_and_load_refuse_what_they_cannot_do(seed, capsys, monkeypatch):
    moved = shutil.copytree(seed, "results/runs/other-0123456789/seed0")
    for folder, name, message in [
        (seed, "pack.zip", "exists"),
        (seed, "pack.tar", "must end in .zip"),
        (seed.parent, "new.zip", "not a seed's folder"),
        (moved, "new.zip", "give its settings with --config"),
    ]:
        assert main(["export", str(folder), name]) == 1
        assert message in capsys.readouterr().err

    content = bytearray(Path("pack.zip").read_bytes())
    content[len(content) * 3 // 4] ^= 255
    Path("flipped.zip").write_bytes(content)
    Path("cut.zip").write_bytes(content[:2000])
    with zipfile.ZipFile("later.zip", "w") as later:
        later.writestr("pack.json", json.dumps({"format": "contrastlab.pack", "version": 2}))
    for name, message in [("flipped", "is damaged"), ("cut", "is damaged"), ("later", "upgrade")]:
        with pytest.raises(cl.ContrastlabError, match=f"{name}.zip.*{message}"):
            cl.load_run(f"{name}.zip")
    monkeypatch.setattr(packs, "MAX_UNPACKED_GB", 1e-6)
    with pytest.raises(cl.ContrastlabError, match="more than the limit"):
        cl.load_run("pack.zip")


@pytest.mark.parametrize("name", ["worlds", "frames"])
def test_pack_and_record_hold_nothing_else_of_the_folder(name, tmp_path, monkeypatch):
    (home := tmp_path / "my_home").mkdir()
    monkeypatch.chdir(home)
    write_npz("walks.npz", walker(20, stack=1))
    Path("secret.npz").write_text("")
    Path("mine.py").write_text("def blur(anchors, rng):\n    return anchors // 2\n")
    sweep = {"full_atari.steps": [10, 11]}
    experiments = {
        "worlds": {"datasets": ["walks"], "methods": ["cswm"], "sweep": sweep},
        "frames": {"datasets": ["walks"], "methods": [{"views": f"{home}/mine.py:blur"}]},
        "secret_idea": {"datasets": ["secret_data"], "methods": ["cswm"]},
    }
    files = {"walks": "walks.npz", "secret_data": "secret.npz"}
    datasets = {key: {"episodes": str(home / file)} for key, file in files.items()}
    settings = {"preset": "smoke", "seeds": 1, "datasets": datasets, "experiments": experiments}
    Path("contrastlab.yaml").write_text(yaml.safe_dump(settings))
    run_in_process(build := Build(settings), f"results/experiments/{name}")
    run = build.outputs[f"experiments/{name}"].rows[-1].run
    assert main(["export", f"results/runs/{run}/seed0", "../pack.zip"]) == 0
    assert main(["record", "../theirs/record"]) == 0

    monkeypatch.chdir(tmp_path / "theirs")
    shutil.unpack_archive("../pack.zip")
    for path in (path for path in Path().rglob("*") if path.is_file()):
        assert not re.search(b"my_home|secret", path.read_bytes()), path
    shutil.move(home / "walks.npz", ".")
    shutil.rmtree(home)
    theirs = Build(yaml.safe_load(Path("contrastlab.yaml").read_text()))
    data = json.loads(Path("pack.json").read_text())["data"]
    assert len(data) == 2
    for one in data.values():
        run_in_process(theirs, path := one["command"].split()[-1])
        assert read_checksum(Path(path)) == one["checksum"]
