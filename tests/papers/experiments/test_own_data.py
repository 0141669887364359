"""Each kind of source, from the user's file or environment to a table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import contrastlab as cl
from contrastlab.cli import main
from tests.builds import run_in_process
from tests.data.sources.test_extras import write_video, written_by_minari
from tests.data.sources.test_images import save
from tests.samples import build_of, walker

DATASETS = {
    "logged": {"minari": "walks-v0"},
    "dreams": {"episodes": "dreams"},
    "maze": {"gym": "MiniGrid-Empty-8x8-v0"},
    "swing": {"gym": "Pendulum-v1"},
    "film": {"video": "film.mp4"},
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def write_dreams(episodes):
    """As Dreamer saves them: each action is the one that led to its image."""
    Path("dreams").mkdir()
    for number, one in enumerate(map(episodes.episode, range(len(episodes)))):
        np.savez_compressed(
            f"dreams/20240101T000000-{number:032x}-{len(one.frames)}.npz",
            image=one.frames.transpose(0, 2, 3, 1),
            action=np.pad(np.diff(one.states, axis=0) / 3, [(1, 0), (0, 0)]).astype(np.float32),
            is_first=np.arange(len(one.frames)) == 0,
            reward=np.zeros(len(one.frames)),
        )


def table_of(names, methods, **experiment):
    experiments = {"mine": {"datasets": names, "methods": methods, **experiment}}
    datasets = {name: DATASETS[name] for name in names}
    few = {"episodes": {"train": 4, "test": 4}}
    build = build_of(
        seeds=1, pictures=False, full_atari=few, datasets=datasets, experiments=experiments
    )
    run_in_process(build, "experiments")
    return pd.read_csv("results/experiments/mine/table.csv")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_world_models_train_on_discrete_continuous_and_no_actions():
    written_by_minari("walks-v0", walker(20, stack=1))
    write_dreams(walker(5, steps=40, stack=1))
    write_video("film.mp4", 220)
    table = table_of(list(DATASETS), ["cswm"])
    assert table["dataset"].tolist() == list(DATASETS)
    assert table.filter(like="_mean").notna().all(axis=None)

    model = cl.load_run(next(Path("results/runs").glob("dreams-*/seed0")))
    left, right = cl.predict(model, np.zeros((2, 3, 4)), [[0, -1], [0, 0.5]])
    assert not np.allclose(left, right)
    with pytest.raises(cl.ContrastlabError, match=r"continuous actions of shape \(1, 2\)"):
        cl.predict(model, np.zeros((1, 3, 4)), [1])


@pytest.mark.slow
def test_encoders_need_no_actions_and_swept_text_stays_text():
    write_video("film.mp4", 110)
    Path("views.py").write_text("def tagged(anchors, rng, tag):\n    return anchors\n")
    sweep = {"options.tag": ["$a_b_c$", "=1+1"]}
    table = table_of(["film"], [{"views": "views.py:tagged"}], sweep=sweep)
    assert table["options.tag"].tolist() == ["$a_b_c$", "'=1+1"]
    assert Path("results/experiments/mine/plot.png").exists()


@pytest.mark.parametrize("method", ["cswm_nce", "world_model_ae", "srn"])
def test_other_world_models_take_continuous_actions(method):
    write_dreams(walker(4, stack=1))
    model = cl.train(episodes := cl.read_episodes("dreams"), method, preset="smoke")
    cl.save_run("run", model)
    assert np.allclose(cl.rollout(cl.load_run("run"), episodes), cl.rollout(model, episodes))


def test_inspect_says_how_episodes_are_read(capsys):
    write_dreams(walker(3, stack=1))
    assert main(["inspect", "dreams"]) == 0
    said = capsys.readouterr().out
    for words in (
        "Episodes: 3, of 11 frames",
        "50x50 with 3 channel(s)",
        "continuous, 2 number(s) each, from -1 to 1",
        "Rewards: kept",
        "action_timing: before_frame",
    ):
        assert words in said
    assert Path("results/inspect/dreams.png").exists()

    Path("contrastlab.yaml").write_text("datasets: {mine: {episodes: dreams, actions: none}}")
    assert main(["inspect", "mine"]) == 0
    assert "Actions: none" in capsys.readouterr().out


def test_inspect_counts_the_classes_of_images(capsys):
    save("cat/1.png", "cat/2.png", "dog/1.png")
    assert main(["inspect", "in", "--sheet", "$a_b_c$.pdf"]) == 0
    assert "folder: 2 classes, cat (2), dog (1)" in capsys.readouterr().out
