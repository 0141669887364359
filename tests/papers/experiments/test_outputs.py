"""The worked examples, the user's own data, the probes and the report, through Snakemake."""

import shutil

import pandas as pd
import pytest
from PIL import Image

from contrastlab.config.sources import parse_overrides, user_settings
from contrastlab.data.reader import read_episodes
from contrastlab.pipeline.build import Build
from tests.builds import SMALL, TABLE, jobs, run_in_process, snakemake
from tests.samples import ROOT, walker, write_npz

CONFIG = ("preset=smoke", "seeds=1", "pictures=false")

OWN = """\
datasets:
  walks: {episodes: my walks.npz}
  swing: {gym: Pendulum-v1}
  photos: {images: photos}
experiments:
  worlds: {datasets: [walks, swing], methods: cswm}
  views: {datasets: photos, methods: [{views: views.py:darker, options: {by: 2}}, vae]}
"""


@pytest.mark.outputs
def test_mixed_sampler(tmp_path):
    folder = shutil.copytree(ROOT / "examples/mixed_sampler", tmp_path / "my idea")
    target = "results/experiments/mixed"
    snakemake(folder, *CONFIG, target=target)
    table = pd.read_csv(folder / target / "table.csv", keep_default_na=False)
    assert table[["method", "options.share"]].to_numpy().tolist() == [
        *(["cswm", ""], ["cswm_ta", ""], ["mixed", "0.25"], ["mixed", "0.75"])
    ]
    assert len({path.read_bytes() for path in folder.glob("results/runs/*/*/model.pt")}) == 4
    assert len(pd.read_csv(folder / target / "welch.csv")) == 3 * 6

    code = folder / "mixed.py"
    code.write_text(code.read_text().replace("beta=1", "beta=0.9"))
    planned = jobs(snakemake(folder, *CONFIG, target=target, dry=True))
    assert planned == {"train": 2, "score": 2, "experiment": 1}

    code.write_text(code.read_text().replace("beta=0.9", "beta=lost"))
    last = snakemake(folder, *CONFIG, target=target, fails=True).splitlines()[-6:]
    assert any(line.startswith("contrastlab: mixed.py, line 8: NameError") for line in last)
    assert "mixed" in snakemake(folder, target=f"{target}2", dry=True, fails=True).splitlines()[-1]


@pytest.mark.outputs
def test_third_game(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(ROOT / "examples/third_game", tmp_path / "game"))
    run_in_process(Build(user_settings(parse_overrides(CONFIG))), "experiments")
    table = pd.read_csv(folder / "results/experiments/breakout/table.csv")
    assert table[["dataset", "method"]].to_numpy().tolist() == [
        *(["breakout_full", "cswm"], ["breakout_full", "cswm_er"])
    ]
    episodes = read_episodes(next(folder.glob("results/data/breakout_full-train-*/episodes.h5")))
    assert (episodes.action_count, episodes.about["rules"]["rows"]) == (4, [30, 200])


@pytest.mark.outputs
def test_own_episodes_environment_images_and_views(tmp_path):
    write_npz(tmp_path / "my walks.npz", episodes := walker(20, stack=1))
    for number, frame in enumerate(episodes.frames[::4]):
        (side := tmp_path / "photos" / str(episodes.states[4 * number, 1] // 22)).mkdir(
            0o777, True, True
        )
        Image.fromarray(frame.transpose(1, 2, 0)).save(side / f"{number}.png")
    (tmp_path / "views.py").write_text("def darker(anchors, rng, by):\n    return anchors // by\n")
    (tmp_path / "contrastlab.yaml").write_text(OWN)
    snakemake(tmp_path, *CONFIG, "bvsdim={data: {min_entropy: 0.1}}", target="experiments")
    worlds, views = (
        pd.read_csv(tmp_path / f"results/experiments/{name}/table.csv")
        for name in ("worlds", "views")
    )
    assert worlds["dataset"].tolist() == ["walks", "swing"]
    assert views[["dataset", "method"]].to_numpy().tolist() == [
        ["photos", "darker"],
        ["photos", "vae"],
    ]
    assert views["f1_mean"].between(0, 1).all()


@pytest.mark.slow
def test_probes_protocols_and_both_reports(small_build, tmp_path):
    folder = shutil.copytree(small_build[0], tmp_path / "build")
    config = (*SMALL, "table3={methods: cswm}", "short_atari={training: {epochs: 2}}")
    targets = "results/report.html results/claims.csv results/probes.csv results/protocols.csv"
    planned = jobs(snakemake(folder, *config, "pictures=false", target=targets))
    assert (planned["train"], planned["score"]) == (2, 2 + 3), "Table 3's run is reused"

    table, probes = (pd.read_csv(folder / name) for name in (TABLE, "results/probes.csv"))
    assert probes["dataset"].tolist() == ["pong", "pong", "pong_full"]
    assert probes["hits1_local_10_mean"][2] == table["hits1_local_10_mean"][0]
    assert len(pd.read_csv(folder / "results/protocols.csv")) == 3 * 12
    ours = pd.read_csv(folder / "results/comparison.csv").dropna(subset="mean")
    assert (len(ours), set(ours["scale"])) == (3 * 6, {"other"})
    page = (folder / "results/report.html").read_text()
    for words in (
        "Probe F1 against",
        "Full Pong: positive + negative",
        "Frames of Full Pong",
        "torch 2.",
    ):
        assert words in page

    snakemake(folder, *config, target="results/probes.csv", options=["--report", "workflow.html"])
    assert "probes.png" in (folder / "workflow.html").read_text()
