"""Linear probes of the true state on an encoder's frozen features, scored by F1 and accuracy."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from sklearn.metrics import accuracy_score, f1_score
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import linear

from contrastlab.config.bvsdim import EarlyStoppingTraining
from contrastlab.config.custom import CustomFunction
from contrastlab.config.sections import ProbeName
from contrastlab.data.reader import read_frames, read_without_frames
from contrastlab.data.splits import read_splits
from contrastlab.evaluation.classifiers import (
    CLASSES,
    Classifiers,
    Predictor,
    ProbeTask,
    new_head,
    probe_task,
)
from contrastlab.evaluation.encoding import BATCH, SupportsEncode, tied_pairs
from contrastlab.evaluation.outside_models import OutsideModel
from contrastlab.fast.encoder import FastEncoder
from contrastlab.interface.model_files import load_model
from contrastlab.jobs.specs import ProbeSpec
from contrastlab.networks.encoder import for_grey_screens
from contrastlab.progress import log
from contrastlab.storage.scores import COLLAPSED_FROM, ProbeScore, write_probe_scores
from contrastlab.training.device import take
from contrastlab.training.gpus import explaining_full_gpu
from contrastlab.training.loop import History, fit, seeded
from contrastlab.training.plugins import UserCode
from contrastlab.training.whitening import whitening


class LinearProbes(Classifiers):
    """All variables' probes are computed in one matrix product."""

    def __init__(
        self, task: ProbeTask, features: Tensor, schedule: EarlyStoppingTraining, seed: int
    ) -> None:
        self.heads = [new_head(variable, features.shape[1], seed) for variable in task.variables]
        super().__init__(task, self.heads, schedule, seed)
        self.features = features

    def logits(self, rows: Tensor, variables: Sequence[int]) -> Tensor:
        weight = torch.cat([self.heads[number].weight for number in variables])
        bias = torch.cat([self.heads[number].bias for number in variables])
        features = take(self.features, rows, weight.device)
        return linear(features, weight, bias).view(len(rows), -1, CLASSES)


def fit_probes(
    task: ProbeTask, features: Tensor, schedule: EarlyStoppingTraining, seed: int
) -> tuple[Predictor, History]:
    """Trains a probe for each variable on (frames, size) features."""
    make = partial(LinearProbes, task, features, schedule, seed)
    probes, history = fit(make, seed, features.device)
    return probes.predict, history["probe"]


def standardised(features: Tensor, training: Tensor) -> Tensor:
    """Gives each feature mean 0 and deviation 1 over `training`, or 0 if it is constant there.

    A fixed learning rate would otherwise rank encoders by the size of their features.
    """
    # Where a feature varies only in its last bits, scaling would blow rounding up into noise.
    low, high = training.aminmax(dim=0)
    varies = high - low > 4 * torch.finfo(features.dtype).eps * torch.maximum(high, -low)
    std, mean = torch.std_mean((training - low) / (high - low), 0)  # whose squares cannot overflow
    return (features - low).div_(high - low).sub_(mean).div_(std).masked_fill_(~varies, 0)


def rescaled(features: Tensor, task: ProbeTask, probe: ProbeName) -> Tensor:
    """Returns the features as this probe reads them."""
    if probe == "benchmark":
        return features
    if probe == "standardised":
        return standardised(features, features[task.pools["train"].rows])
    mean, matrix = whitening(features[task.pools["train"].rows])
    return (features - mean) @ matrix.T


def features_of(model: SupportsEncode, frames: Tensor) -> Tensor:
    """Returns (frames, size), encoded a batch at a time."""
    return torch.cat([model.encode(batch).flatten(1) for batch in frames.split(BATCH)])


def untrained_encoder(spec: ProbeSpec, device: torch.device) -> SupportsEncode:
    """Returns a random CNN, or the encoder from elsewhere that the user's function gives."""
    if not spec.frozen:
        return FastEncoder(for_grey_screens(spec.channels or 1)).to(device)
    code, arguments = UserCode.load(spec.frozen), [spec.file.verified_path()] if spec.file else []
    with code.located():
        model = code.call(*arguments)
        return OutsideModel(model.to(device) if isinstance(model, Module) else model, code.located)


def write_probe(
    spec: ProbeSpec,
    episodes: Path,
    splits: Path,
    seed: int,
    device: torch.device,
    out: Path,
    model: Path | None = None,
    custom: CustomFunction | None = None,
) -> None:
    """Job: probes an encoder at one seed.

    `model` is None unless the workflow trained it, with the user's code `custom` if any.
    """
    chosen, data = read_splits(splits), read_without_frames(episodes)
    if not chosen.variables:
        log.info("the frames have no labels, so there is nothing to probe")
        write_probe_scores(out, [])
        return
    task = probe_task(data, chosen, chosen.variables)
    if spec.training is None:
        write_probe_scores(out, score_predictions(task, majority(task)))
        return
    # The random CNN has this seed's initial weights.
    with seeded(seed), explaining_full_gpu():
        encoder = load_model(model, custom).to(device) if model else untrained_encoder(spec, device)
        parts = map(torch.from_numpy, read_frames(episodes, data.spans()))
        features = torch.cat([features_of(encoder, frames) for frames in parts]).to(device)
    if spec.standardised or spec.whitened:
        features = rescaled(features, task, "whitened" if spec.whitened else "standardised")
    predict, history = fit_probes(task, features, spec.training, seed)
    kept = zip(task.variables, history.kept_epochs, strict=True)
    log.info("epochs kept: %s", ", ".join(f"{variable.name} {epoch}" for variable, epoch in kept))
    write_probe_scores(out, score_predictions(task, predict, features))


def majority(task: ProbeTask) -> Predictor:
    """The commonest label of the training frames."""
    commonest = task.labels[task.pools["train"].rows].mode(0).values
    return lambda rows: commonest.expand(len(rows), -1)


def score_predictions(
    task: ProbeTask, predict: Predictor, features: Tensor | None = None
) -> list[ProbeScore]:
    """Weights each frame by 1 / its episode's length, as Anand et al.'s sampling does on average.

    If `features` are given, they are checked for representation collapse.
    """
    scores = []
    tied = 0 if features is None else tied_pairs(features.cpu()[task.pools["test"].rows].numpy())
    if tied >= COLLAPSED_FROM:
        log.warning("the encoder has collapsed: %.0f%% of pairs of states share a code", tied)
    for split in ("validation", "test"):
        rows, weights, _ = task.pools[split]
        by = weights.numpy()
        f1 = partial(f1_score, average="weighted", sample_weight=by, zero_division=0)
        columns = [x.T.numpy() for x in (task.labels[rows], predict(rows), majority(task)(rows))]
        for variable, true, predicted, commonest in zip(task.variables, *columns, strict=True):
            accuracy = accuracy_score(true, predicted, sample_weight=by)
            # Rounded, as a weighted mean of ones can come out just above 1.
            probe_f1, probe_accuracy, majority_f1 = (
                round(float(x), 9) for x in (f1(true, predicted), accuracy, f1(true, commonest))
            )
            scores.append(
                ProbeScore(
                    split,
                    variable.name,
                    variable.categories,
                    probe_f1,
                    probe_accuracy,
                    majority_f1,
                    tied,
                )
            )
    return scores
