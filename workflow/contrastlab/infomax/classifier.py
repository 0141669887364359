"""The benchmark's recipe for learning to predict RAM bytes."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from contrastlab.episodes.division import Division, labels_of
from contrastlab.episodes.episodes import Episodes
from contrastlab.infomax.pool import Pool
from contrastlab.settings.bvsdim.sections import Schedule
from contrastlab.settings.labels import Variable
from contrastlab.training.learner import Learner
from contrastlab.training.loop import Fit, seeded, train
from contrastlab.training.placement import sent

CLASSES = 256
EPSILON = 1e-5  # of Adam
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


def task_of(episodes: Episodes, division: Division, variables: Sequence[Variable]) -> Task:
    labels = torch.from_numpy(labels_of(episodes)[:, [v.address for v in variables]]).long()
    pools = {name: Pool.of_episodes(division.frames(episodes, name)) for name in division.episodes}
    return Task(variables, labels, pools)


def first_head(variable: Variable, size: int, seed: int) -> nn.Linear:
    """Seeded by its name, so that it does not depend on which other variables are probed."""
    with seeded(zlib.crc32(f"{variable.name}/{seed}".encode())):
        return nn.Linear(size, CLASSES)


def classify(
    task: Task,
    modules: Sequence[nn.Module],
    logits: Logits,
    schedule: Schedule,
    seed: int,
    home: torch.device,
) -> tuple[Predictor, Fit]:
    """The loss is a sum over variables, so each module gets the gradient it would get alone.

    `logits` takes the numbers of frames on the device `home`.
    """
    labels = task.labels.T.to(home)
    learners = [
        Learner(module, schedule.learning_rate, EPSILON, "max", schedule.patience, PLATEAU)
        for module in modules
    ]

    def going() -> list[int]:
        return [number for number, learner in enumerate(learners) if not learner.stopped]

    def objective(rows: Tensor) -> dict[str, Tensor]:
        scores = logits(rows, going()).flatten(0, 1)
        of_rows = labels[:, rows]  # indexing by a list would copy it to the device, and wait
        true = sent(torch.stack([of_rows[number] for number in going()], 1), scores.device)
        return {"cross_entropy": cross_entropy(scores, true.flatten(), reduction="sum") / len(rows)}

    @torch.no_grad()
    def predict(rows: Tensor, wanted: Sequence[int] = range(len(modules))) -> Tensor:
        parts = [logits(part, wanted).argmax(2) for part in rows.to(home).split(ROWS_AT_ONCE)]
        return torch.cat(parts).cpu()

    def validate() -> list[float]:
        rows, weights, _ = task.pools["validation"]
        right = predict(rows, going()) == task.labels[rows][:, going()]
        # Rounded, or the order of a sum could pass for a gain.
        return (weights @ right.double() / weights.sum()).round(decimals=12).tolist()

    epochs = task.pools["train"].epochs(schedule, torch.Generator(home).manual_seed(seed))
    return predict, train(learners, objective, epochs, validate, "validation_accuracy")
