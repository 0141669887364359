"""Linear probes of RAM bytes on frozen features, and the baselines that share their recipe."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from contrastlab.infomax.encoder import FEATURES, Encoder
from contrastlab.infomax.pool import Pool
from contrastlab.infomax.pretraining import EPSILON
from contrastlab.settings.bvsdim.sections import Schedule
from contrastlab.settings.labels import Variable
from contrastlab.training.learner import Learner
from contrastlab.training.loop import Fit, seeded, train

CLASSES = 256
PLATEAU = {"factor": 0.2, "patience": 5, "min_lr": 1e-5}
ROWS_AT_ONCE = 128

Predictor = Callable[[Tensor], Tensor]
"""Maps the numbers of frames to their predicted labels, (frames, variables), on the CPU."""

Logits = Callable[[Tensor, Sequence[int]], Tensor]
"""Maps the numbers of frames and of variables to (frames, variables, classes)."""


class Task(NamedTuple):
    variables: Sequence[Variable]
    labels: Tensor
    """(frames, variables)"""
    pools: Mapping[str, Pool]
    """By split."""


def probe(task: Task, features: Tensor, schedule: Schedule, seed: int) -> tuple[Predictor, Fit]:
    """One classifier for each variable on (frames, size) features, all in one product."""
    heads = [first_head(v, features.shape[1], seed).to(features.device) for v in task.variables]

    def logits(rows: Tensor, going: Sequence[int]) -> Tensor:
        weight = torch.cat([heads[number].weight for number in going])
        bias = torch.cat([heads[number].bias for number in going])
        return linear(features[rows], weight, bias).view(len(rows), -1, CLASSES)

    return _classify(task, heads, logits, schedule, seed)


def supervise(
    task: Task, frames: Tensor, channels: int, schedule: Schedule, seed: int, device: torch.device
) -> tuple[Predictor, Fit]:
    """A whole encoder for the task's one variable, trained end to end."""
    [variable] = task.variables
    with seeded(seed):
        model = nn.Sequential(Encoder(channels), first_head(variable, FEATURES, seed)).to(device)
    return _classify(
        task, [model], lambda rows, _: model(frames[rows].to(device))[:, None], schedule, seed
    )


def majority(task: Task) -> Predictor:
    """The commonest label of the training frames."""
    commonest = task.labels[task.pools["train"].rows].mode(0).values
    return lambda rows: commonest.expand(len(rows), -1)


def first_head(variable: Variable, size: int, seed: int) -> nn.Linear:
    """Seeded by its name, so that it does not depend on which other variables are probed."""
    with seeded(zlib.crc32(f"{variable.name}/{seed}".encode())):
        return nn.Linear(size, CLASSES)


def _classify(
    task: Task, modules: Sequence[nn.Module], logits: Logits, schedule: Schedule, seed: int
) -> tuple[Predictor, Fit]:
    """The loss is a sum over variables, so each module gets the gradient it would get alone."""
    learners = [
        Learner(module, schedule.learning_rate, EPSILON, "max", schedule.patience, PLATEAU)
        for module in modules
    ]

    def going() -> list[int]:
        return [number for number, learner in enumerate(learners) if not learner.stopped]

    def objective(rows: Tensor) -> dict[str, Tensor]:
        scores = logits(rows, going()).flatten(0, 1)
        labels = task.labels[rows][:, going()].flatten().to(scores.device)
        return {"cross_entropy": cross_entropy(scores, labels, reduction="sum") / len(rows)}

    @torch.no_grad()
    def predict(rows: Tensor, wanted: Sequence[int] = range(len(modules))) -> Tensor:
        parts = [logits(part, wanted).argmax(2) for part in rows.split(ROWS_AT_ONCE)]
        return torch.cat(parts).cpu()

    def validate() -> list[float]:
        rows, weights, _ = task.pools["validation"]
        right = predict(rows, going()) == task.labels[rows][:, going()]
        # Rounded, or the order of a sum could pass for a gain.
        return (weights @ right.double() / weights.sum()).round(decimals=12).tolist()

    epochs = task.pools["train"].epochs(schedule, torch.Generator().manual_seed(seed))
    return predict, train(learners, objective, epochs, validate, "validation_accuracy")
