"""What `import contrastlab` gives, and the user's own functions."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import contrastlab as cl
from contrastlab.config.custom import CustomFunction
from contrastlab.config.sources import parse_overrides
from contrastlab.training.plugins import UserCode
from tests.builds import SMALL
from tests.samples import ROOT, walker

TINY = {"preset": "smoke", "device": "cpu", "training": {"epochs": 1}}


def call(function, *arguments):
    code = UserCode.load(function)
    with code.running():
        code.call(*arguments)


def same_weights(a, b):
    return all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


@pytest.mark.slow
def test_documented_example_runs_without_snakemake(tmp_path):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    code += "import sys; print(codes.shape, len(scores), 'snakemake' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "(8, 11, 3, 4) 24 False\n", done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["my_run"]


@pytest.mark.slow
def test_library_gives_what_the_workflow_gives(small_build):
    settings = parse_overrides(s for s in SMALL if not s.startswith("slots"))
    train, test = (cl.collect("pong_full", split, **settings) for split in ("train", "test"))
    [stored] = small_build[0].glob("results/data/pong_full-test-*/episodes.h5")
    assert np.array_equal(cl.read_episodes(stored).frames, test.frames)

    [folder] = small_build[0].glob("results/runs/*-cswm_er-*/seed0")
    model = cl.train(train, "cswm_er", **settings)
    assert same_weights(model, cl.load_run(folder))
    scores = pd.read_csv(next(folder.glob("scores-*.csv")))
    assert cl.rank(model, test, pool=4)["value"].tolist() == pytest.approx(list(scores["value"]))


def test_own_sampler_takes_the_place_of_ours():
    ours, own = (cl.train(walker(), method, **TINY) for method in ("cswm_ta", cl.time_aligned))
    assert same_weights(ours, own)
    assert not same_weights(ours, cl.train(walker(), "cswm", **TINY))


def test_frames_have_the_codes_of_their_observations():
    model = cl.train(episodes := walker(), **TINY)
    observations = episodes.frames[episodes.observation_frames()[2]].reshape(11, 6, 50, 50)
    assert np.allclose(cl.encode(model, observations), cl.encode(model, episodes)[2], atol=1e-5)
    with pytest.raises(cl.ContrastlabError, match="observations of 6 channels, and these have 3"):
        cl.encode(model, episodes.frames)


def test_own_views_pretrain_an_encoder_that_can_be_stored(tmp_path):
    episodes = walker(4)
    dark, light = (cl.pretrain(episodes, lambda x, rng, by=by: x // by, **TINY) for by in (9, 1))
    assert not same_weights(dark, light)
    cl.save_run(tmp_path, dark)
    features = cl.encode(cl.load_run(tmp_path), episodes.frames[:5])
    assert features.shape == (5, 256)
    assert np.array_equal(features, cl.encode(dark, episodes.frames[:5]))


@pytest.mark.parametrize(
    ("work", "function", "message"),
    [
        (cl.train, lambda batch, shape, rng: batch.step, "must return Index"),
        (cl.train, lambda b, shape, rng: cl.Index(b.episode, b.step / 2), "int64"),
        (
            cl.train,
            lambda b, shape, rng: cl.Index(b.episode, b.step + 1),
            "step must lie from 0 to 9",
        ),
        (cl.train, lambda b, shape, rng: cl.Index(b.episode - 1, b.step), "episode must lie"),
        (cl.train, "cswm_re", "did you mean"),
        (cl.pretrain, lambda anchors, rng: anchors / 2, "must return a uint8 tensor"),
        (cl.pretrain, lambda anchors, rng: anchors[:, 0], "like the anchors"),
        (cl.pretrain, "majority", "is a baseline"),
    ],
)
def test_bad_method_is_told_what_to_give(work, function, message):
    with pytest.raises(cl.ContrastlabError, match=message):
        work(walker(), function, **TINY)


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ("1 / 0", {}, "mine.py, line 3: ZeroDivisionError"),
        ("numpy.random.rand()", {}, "pass generator=rng"),
        ("random.random()", {}, "pass generator=rng"),
        ("0", {"share": 1}, "mine.py:mine has no option share"),
    ],
)
def test_mistake_in_a_users_file_is_located(tmp_path, monkeypatch, body, options, message):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "mine.py").write_text(
        f"import numpy, random, torch\ndef mine():\n    return {body}\n"
    )
    with pytest.raises(cl.ContrastlabError, match=message):
        call(CustomFunction.at(f"{tmp_path}/mine.py:mine", options, ()))


def test_slots_that_are_not_used_are_pointed_out(caplog):
    shapes = cl.collect("shapes", preset="smoke")
    cl.train(shapes, **TINY)
    assert "not used" not in caplog.text
    assert cl.train(shapes, slots=3, **TINY).architecture.slots == 5
    assert "slots=3 is not used" in caplog.text
