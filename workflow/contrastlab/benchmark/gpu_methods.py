"""Trains, interrupts, resumes and scores every method on a GPU, at a tiny size."""

import signal
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from math import inf
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np
import torch

from contrastlab.benchmark.measure import LIMITS, counting_waits
from contrastlab.config.games import Variable
from contrastlab.config.load import PROJECT, load_settings
from contrastlab.config.methods import ENCODER_NAMES, WORLD_MODEL_NAMES, method_named
from contrastlab.config.schema import Settings
from contrastlab.config.sections import GRID_OBJECTS, ExtractorName, Precision
from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.data.pixels import SCREEN
from contrastlab.evaluation.classifiers import ProbeTask
from contrastlab.evaluation.decoding import decode_predictions, fit_decoder
from contrastlab.evaluation.probes import features_of, fit_probes, score_predictions
from contrastlab.evaluation.ranking import score_model
from contrastlab.evaluation.supervised import fit_supervised
from contrastlab.interface.encoders import Frames
from contrastlab.interface.trainings import build_method, fit_model
from contrastlab.interface.transitions import Transitions
from contrastlab.jobs.datasets import default_dataset
from contrastlab.jobs.frames import encoder_dataset
from contrastlab.jobs.runs import run_spec
from contrastlab.jobs.specs import DecoderSpec, SupervisedSpec
from contrastlab.storage.checkpoints import Interrupted, checkpointing
from contrastlab.training.batches import FrameSampler
from contrastlab.training.device import CPU, place_data
from contrastlab.training.loop import History, each_step, seeded

EPISODES, STEPS, FRAMES = 4, 10, 24
SCHEDULE = {"epochs": 2, "batch_size": 4}
TINY = {
    "preset": "smoke",
    "training": {"epochs": 2, "batch_size": 20},
    # SOAP magnifies a card's rounding, which differs between runs, with each further update.
    "cswm_nce": {"updates": 5, "learning_rate": 1e-3},
    "centre_prediction": {"updates": 5, "learning_rate": 3e-4},
    "bvsdim": {"training": SCHEDULE, "probe": SCHEDULE},
}
RANDOM_ON_DEVICE = ("stdim_r", "amdim", "bvsdim_gl", "bvsdim_noise", "vae", "jsd_stdim")
"""The starts of the methods whose losses draw numbers on the GPU, which no CPU repeats."""

Trained = tuple[Mapping[str, History], Callable[[], object]]
"""The history of each stage, and a function that scores the model."""
Training = Callable[[Settings, torch.device], Trained]


class MethodCheck(NamedTuple):
    method: str
    against_cpu: float | None = None
    """The relative error of the first step's loss."""
    resumed: float | None = None
    """The relative distance between the curves of a resumed and an unbroken training."""
    waits: int | None = None
    """Of the host for the GPU, in a median step."""
    error: str | None = None
    passed: bool = False


def tiny_settings(precision: Precision = "float32") -> Settings:
    return load_settings(PROJECT, {**TINY, "precision": precision}).settings


def check_method(name: str, device: torch.device, precision: Precision = "float32") -> MethodCheck:
    settings = tiny_settings(precision)
    train, waits, against_cpu = partial(TRAININGS[name], settings), list[int](), None
    try:
        with each_step(partial(counting_waits, waits)):
            unbroken, score = train(device)
        score()
        resumed = _distance(_curve(_resumed(partial(train, device))), _curve(unbroken))
        if not name.startswith(RANDOM_ON_DEVICE):
            against_cpu = _distance(_curve(unbroken, 1), _curve(train(CPU)[0], 1))
    except Exception as error:  # whatever it is, it belongs in the report
        return MethodCheck(name, error=f"{type(error).__name__}: {error}".splitlines()[0])
    limits = LIMITS[precision]
    close = (against_cpu or 0) <= limits["loss"] and resumed <= limits["gradient"]
    usual = median_low(waits)  # SOAP waits for its eigenvectors, every 20 steps
    return MethodCheck(name, against_cpu, resumed, usual, passed=close and not usual)


def _resumed(train: Callable[[], Trained]) -> Mapping[str, History]:
    steps = count(1)

    @contextmanager
    def stopping() -> Iterator[None]:
        yield
        if next(steps) == 1:
            signal.raise_signal(signal.SIGTERM)

    with tempfile.TemporaryDirectory() as folder, each_step(stopping):
        path = Path(folder, "train.checkpoint")
        with suppress(Interrupted), checkpointing(path, inf):
            train()
        assert path.exists(), "the training was not interrupted"
        with checkpointing(path, inf):
            return train()[0]


def _curve(stages: Mapping[str, History], points: int | None = None) -> list[float]:
    return [point.value for stage in stages.values() for point in stage.curve][:points]


def _distance(found: list[float], right: list[float]) -> float:
    return float(np.linalg.norm(np.subtract(found, right)) / np.linalg.norm(right))


def _episodes() -> Episodes:
    """Noise, so that no emulator is needed."""
    rng, length = np.random.default_rng(0), STEPS + 1
    actions = rng.integers(20, size=(EPISODES, length))
    actions[:, -1] = NO_ACTION
    frames = rng.integers(256, size=(actions.size, 3, 50, 50), dtype=np.uint8)
    return Episodes(frames, actions.ravel(), None, np.full(EPISODES, length), 20)


def _labelled_frames(variables: int) -> tuple[torch.Tensor, ProbeTask]:
    rng = torch.Generator().manual_seed(0)
    frames = torch.randint(256, (FRAMES, 1, *SCREEN), generator=rng, dtype=torch.uint8)
    named = [Variable(name=f"x{n}", address=n, categories=("misc",)) for n in range(variables)]
    pools = map(FrameSampler.uniform, np.arange(FRAMES).reshape(3, -1).tolist())
    labels = torch.randint(3, (FRAMES, variables), generator=rng)
    splits = dict(zip(("train", "validation", "test"), pools, strict=True))
    return frames, ProbeTask(named, labels, splits)


def _world_model(
    method: str, extractor: ExtractorName, settings: Settings, device: torch.device
) -> Trained:
    data = default_dataset(settings, "noise", {"train": ""})
    data = replace(data, extractor=extractor, objects=GRID_OBJECTS * (extractor != "medium"))
    chosen = method_named(method).with_options(**{"negatives": 5} if method == "cswm_many" else {})
    spec = run_spec(settings, data, chosen, 3)
    model, stages = fit_model(spec, Transitions(spec, _episodes(), device), 0)
    return stages, partial(score_model, model, [_episodes()], data.horizons, EPISODES, False)


def _decoder(settings: Settings, device: torch.device) -> Trained:
    run = run_spec(settings, default_dataset(settings, "noise", {"train": ""}), "cswm", 3)
    with seeded(0):
        model = build_method(run, Transitions(run, _episodes(), CPU)).model
    spec = DecoderSpec(training=settings.training, arithmetic=settings.arithmetic)
    decoder, stages = fit_decoder(spec, model.to(device), _episodes(), 0)
    return stages, partial(decode_predictions, model, decoder, _episodes())


def _encoder(method: str, settings: Settings, device: torch.device) -> Trained:
    frames, task = _labelled_frames(1)
    data = Frames(place_data(frames, device), [range(8)], [range(8, 12)], device)
    spec = run_spec(settings, encoder_dataset(settings, "noise", {"train": ""}), method)
    encoder, stages = fit_model(spec, data, 0)

    def score() -> object:
        features = features_of(encoder, frames)
        predict, _ = fit_probes(task, features, settings.bvsdim.probe, 0)
        return score_predictions(task, predict, features)

    return stages, score


def _probes(settings: Settings, device: torch.device) -> Trained:
    frames, task = _labelled_frames(3)
    features = (frames[:, 0, 0] / 255).to(device)
    predict, history = fit_probes(task, features, settings.bvsdim.probe, 0)
    return {"probe": history}, partial(score_predictions, task, predict)


def _supervised(settings: Settings, device: torch.device) -> Trained:
    (frames, task), own = _labelled_frames(1), settings.bvsdim
    spec = SupervisedSpec(
        splits="", channels=own.network.channels, training=own.probe, arithmetic=settings.arithmetic
    )
    method, stages = fit_supervised(spec, task, frames, 0, device)
    return stages, partial(score_predictions, task, method.predict)


TRAININGS: dict[str, Training] = {
    **{name: partial(_world_model, name, "medium") for name in [*WORLD_MODEL_NAMES, "cswm_many"]},
    "cswm_er, 2D Shapes": partial(_world_model, "cswm_er", "small"),
    "cswm_er, 3D Cubes": partial(_world_model, "cswm_er", "large"),
    "decoder": _decoder,
    **{
        name: partial(_encoder, name)
        for name in [*ENCODER_NAMES, "bvsdim_gl_ll_0.80", "bvsdim_noise_gl_0.80"]
    },
    "probes": _probes,
    "supervised": _supervised,
}
