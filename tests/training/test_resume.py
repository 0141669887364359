"""Jobs that are stopped and run again, against unbroken ones."""

import io
import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from filelock import FileLock
from torch.optim.optimizer import register_optimizer_step_post_hook

from contrastlab.config.bvsdim import EarlyStoppingTraining
from contrastlab.config.games import labelled_games
from contrastlab.data.atari.full import write_shard
from contrastlab.data.atari.lives import write_atari_frames
from contrastlab.data.atari.short import write_short_split
from contrastlab.data.grid_worlds import write_grid_split
from contrastlab.data.reader import read_episodes
from contrastlab.data.writer import write_episodes
from contrastlab.errors import ContrastlabError, error_message
from contrastlab.evaluation.classifiers import ProbeTask
from contrastlab.evaluation.decoding import fit_decoder
from contrastlab.evaluation.probes import fit_probes
from contrastlab.interface.encoders import Frames
from contrastlab.interface.trainings import fit_model
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs.datasets import grid_dataset, short_atari_dataset
from contrastlab.jobs.specs import DecoderSpec, FramesSpec, GridSpec
from contrastlab.storage import checkpoints as resume
from contrastlab.storage.checkpoints import CheckpointPart, Interrupted, checkpointing
from contrastlab.training.a3c import train_agent
from contrastlab.training.batches import FrameSampler
from contrastlab.training.loop import seeded
from tests.data.toys import Signposts
from tests.samples import (
    data_spec,
    encoder_spec,
    first_spec,
    plan,
    run_spec,
    split_spec,
    untrained,
    walker,
)

CPU = torch.device("cpu")
NEVER = float("inf")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "train.checkpoint"


def world_model(method):
    job, episodes = run_spec(method, training={"epochs": 3}), walker()
    model, fit = fit_model(job, Transitions(job, episodes, CPU), 0)
    return model.state_dict(), fit


def decoder():
    job, episodes = first_spec(DecoderSpec), walker()
    with seeded(0):
        model = untrained(run_spec(), episodes).model
    trained, fit = fit_decoder(job, model, episodes, 0)
    return trained.state_dict(), fit


def encoder(method):
    with seeded(0):
        frames = torch.randint(256, (48, 1, 210, 160)).byte()
    trained, fit = fit_model(encoder_spec(method), Frames(frames, [range(48)], [[0]], CPU), 0)
    return trained.state_dict(), fit


def probes():
    """On noise, so that rates fall and the variables stop at different epochs."""
    with seeded(0):
        features, labels = torch.randn(60, 8), torch.randint(3, (60, 3))
    pools = {
        "train": FrameSampler.uniform(range(30)),
        "validation": FrameSampler.uniform(range(30, 60)),
    }
    schedule = EarlyStoppingTraining(epochs=40, batch_size=10, learning_rate=0.05, patience=12)
    predict, fit = fit_probes(
        ProbeTask(labelled_games()["pong"][:3], labels, pools), features, schedule, 0
    )
    return predict(torch.arange(60)), fit


@contextmanager
def at_step(number, action):
    steps = []

    def stepped(*_):
        steps.append(1)
        if len(steps) == number:
            action()

    with register_optimizer_step_post_hook(stepped):
        yield steps


def terminate():
    os.kill(os.getpid(), signal.SIGTERM)


TRAININGS = {
    "cswm": (lambda: world_model("cswm"), [4]),
    "cswm_er, twice": (lambda: world_model("cswm_er"), [1, 5]),
    "cswm_nce": (lambda: world_model("cswm_nce"), [2, 3]),
    "srn": (lambda: world_model("srn"), [6]),
    "autoencoder, in each stage": (lambda: world_model("world_model_ae"), [5, 13]),
    "decoder": (decoder, [5]),
    "encoder": (lambda: encoder("bvsdim_gl_ll_0.80"), [4]),
    "vae": (lambda: encoder("vae"), [4]),
    "probes": (probes, [14, 17, 14]),
}


@pytest.mark.parametrize("name", TRAININGS)
def test_resumed_training_equals_an_unbroken_one(name, path):
    train, stops = TRAININGS[name]
    with at_step(0, None) as unbroken_steps:
        weights, fit = train()

    done = 0
    for stop in stops:
        with (
            at_step(stop, terminate) as steps,
            pytest.raises(Interrupted),
            checkpointing(path, NEVER),
        ):
            train()
        done += len(steps)
    with at_step(0, None) as steps, checkpointing(path, NEVER):
        resumed_weights, resumed_fit = train()

    assert 0 < len(steps) == len(unbroken_steps) - done, "no step is lost or repeated"
    torch.testing.assert_close(resumed_weights, weights, rtol=0, atol=0)
    assert resumed_fit == fit


def crash():
    raise RuntimeError("killed")


def crash_at_step_7(path):
    with at_step(7, crash), pytest.raises(RuntimeError, match="killed"), checkpointing(path, 0):
        world_model("cswm")


def test_crash_loses_only_what_came_after_the_last_timed_checkpoint(path):
    crash_at_step_7(path)
    with at_step(0, None) as steps, checkpointing(path, NEVER):
        weights, _ = world_model("cswm")
    assert len(steps) == 12 - 6
    torch.testing.assert_close(weights, world_model("cswm")[0], rtol=0, atol=0)


def test_finished_job_whose_outputs_were_deleted_trains_no_further(path):
    with checkpointing(path, NEVER):
        first, _ = world_model("world_model_ae")
    with at_step(0, None) as steps, checkpointing(path, NEVER):
        again, _ = world_model("world_model_ae")
    assert not steps
    torch.testing.assert_close(again, first, rtol=0, atol=0)


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
@pytest.mark.parametrize("damage", ["cut", "zeroed"])
def test_damaged_checkpoint_is_named_and_left_alone(path, damage, share):
    crash_at_step_7(path)
    content, place = path.read_bytes(), int(path.stat().st_size * share)
    content = content[:place] + (b"" if damage == "cut" else bytes(100) + content[place + 100 :])
    path.write_bytes(content)
    message = r"train\.checkpoint is damaged: delete it"
    with pytest.raises(ContrastlabError, match=message), checkpointing(path, NEVER):
        pass
    assert path.read_bytes() == content


def test_no_flipped_byte_changes_what_a_checkpoint_holds(path):
    saved = resume.Checkpoint(path, NEVER)
    saved.stages = {"stage1": b"one", "stage2": b"two"}
    saved.save()
    content = path.read_bytes()
    assert resume.Checkpoint(path, NEVER).stages == saved.stages
    refused = set()
    for place, bit in product(range(len(content)), (1, 8, 128)):
        path.write_bytes(content[:place] + bytes([content[place] ^ bit]) + content[place + 1 :])
        try:
            assert resume.Checkpoint(path, NEVER).stages == saved.stages  # as in a zip's dates
        except ContrastlabError:
            refused.add(place)
    assert refused >= {content.index(state) + n for state in (b"one", b"two") for n in range(3)}


@pytest.mark.parametrize("what", ["train.checkpoint", "episodes.h5"])
def test_full_disk_is_named_and_keeps_the_earlier_file(path, what):
    crash_at_step_7(path)
    write_episodes(path.with_name("episodes.h5"), [walker()])
    before, usual = {p: p.read_bytes() for p in path.parent.iterdir()}, resource.RLIM_INFINITY

    def write():
        if what == "episodes.h5":
            return write_episodes(path.with_name(what), [walker(seed=1)])
        with checkpointing(path, 0):
            return world_model("cswm")

    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, usual))
    try:
        with pytest.raises(OSError, match="too large") as error:
            write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (usual, usual))
    assert f"no room to write {path.with_name(what)}" in error_message(error.value)
    assert {p: p.read_bytes() for p in path.parent.iterdir()} == before


def stop_at_pause(number, monkeypatch):
    pauses, save_if_due = [], CheckpointPart.save_if_due

    def counted(stage, save=False):
        pauses.append(1)
        if len(pauses) == number:
            terminate()
        save_if_due(stage, save)

    monkeypatch.setattr(CheckpointPart, "save_if_due", counted)
    return pauses


def collection(kind):
    """The step, less its output, and the part after which it is stopped."""
    sizes = {"episodes": {"train": 110}}
    planned = plan(grids=sizes, short_atari=sizes | {"warmup": {"pong": 2}})
    if kind == "grid":
        spec = split_spec(planned, grid_dataset(planned, "shapes", True))
        return partial(write_grid_split, spec), 1
    if kind == "short":
        spec = split_spec(planned, short_atari_dataset(planned, "pong"))
        return partial(write_short_split, spec), 1
    if kind == "full":
        spec = data_spec(rules={"warmup": [5, 9]}, shard_size=40, **sizes)
        return partial(write_shard, spec, 1, []), 1
    spec = first_spec(FramesSpec, games="breakout")
    return partial(write_atari_frames, spec.model_copy(update={"steps": 300, "emulators": 3})), 4


@pytest.mark.parametrize("kind", ["grid", "short", "full", "long"])
@pytest.mark.slow
def test_resumed_collection_equals_an_unbroken_one(kind, path, monkeypatch):
    (step, stop), unbroken, resumed = collection(kind), path.parent / "a.h5", path.parent / "b.h5"
    pauses = stop_at_pause(stop, monkeypatch)
    with pytest.raises(Interrupted), checkpointing(path, NEVER):
        step(resumed)
    assert not resumed.exists()
    with checkpointing(path, NEVER):
        step(resumed)
    in_two_goes = len(pauses)
    step(unbroken)
    assert len(pauses) == 2 * in_two_goes, "no part is stored twice"
    np.testing.assert_equal(asdict(read_episodes(resumed)), asdict(read_episodes(unbroken)))


@pytest.mark.slow
def test_a3c_goes_on_with_its_weights_moments_and_games(path, monkeypatch):
    settings = plan().settings.a3c.model_copy(update={"steps": 10**9, "workers": 1})
    monkeypatch.setattr(
        "contrastlab.training.a3c._recent_scores_text", lambda games: games and terminate()
    )
    with pytest.raises(Interrupted), checkpointing(path, NEVER):
        train_agent(Signposts, settings)
    monkeypatch.undo()

    def saved():
        return torch.load(io.BytesIO(resume.current_checkpoint.get().stages["stage1"]))

    with checkpointing(path, NEVER):
        before, steps, games, *_ = saved()
        _, outcomes = train_agent(Signposts, settings.model_copy(update={"steps": steps + 20}))
        after, later, *_ = saved()
    assert (later, outcomes[: len(games)]) == (steps + 20, games)
    assert after[-3] == before[-3] + 1 > 1, "Adam's count of updates"
    assert 0 < (after[0] - before[0]).abs().max() < 5 * settings.learning_rate


@pytest.mark.slow
def test_second_process_waits_for_the_first(tmp_path):
    job, out = first_spec(GridSpec), tmp_path / "episodes.h5"
    arguments = json.dumps({"spec": job.model_dump(mode="json"), "out": str(out)})
    command = [sys.executable, "-m", "contrastlab.pipeline.run_job", "collect_grid", arguments]
    command += ["--log", tmp_path / "collect.log"]
    with FileLock(tmp_path / ".collect.lock"):
        second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "waiting for another process" in second.stderr.readline()
        assert [path.name for path in tmp_path.iterdir()] == [".collect.lock"]
    second.communicate()
    assert len(read_episodes(out)) == job.episodes
