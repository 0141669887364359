"""The benchmark's recipe for learning to predict RAM bytes."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from contrastlab.config.bvsdim import Schedule
from contrastlab.config.games import Variable
from contrastlab.data.episodes import Episodes
from contrastlab.data.splits import Splits, labels_of
from contrastlab.training.batches import FramePool
from contrastlab.training.device import to_device
from contrastlab.training.loop import History, seeded, train
from contrastlab.training.state import Learner

CLASSES = 256
EPSILON = 1e-5  # of Adam
PLATEAU = {"factor": 0.2, "patience": 5, "min_lr": 1e-5}
ROWS_AT_ONCE = 128

Predictor = Callable[[Tensor], Tensor]
"""Maps the numbers of frames to their predicted labels, (frames, variables), on the CPU."""

Logits = Callable[[Tensor, Sequence[int]], Tensor]
"""Maps the numbers of frames and of variables to (frames, variables, classes)."""


class ProbeTask(NamedTuple):
    variables: Sequence[Variable]
    labels: Tensor
    """(frames, variables)"""
    pools: Mapping[str, FramePool]
    """By split."""


def probe_task(episodes: Episodes, division: Splits, variables: Sequence[Variable]) -> ProbeTask:
    labels = torch.from_numpy(labels_of(episodes)[:, [v.address for v in variables]]).long()
    pools = {
        name: FramePool.by_episode(division.frames(episodes, name)) for name in division.episodes
    }
    return ProbeTask(variables, labels, pools)


def new_head(variable: Variable, size: int, seed: int) -> nn.Linear:
    """Seeded by its name, so that it does not depend on which other variables are probed."""
    with seeded(zlib.crc32(f"{variable.name}/{seed}".encode())):
        return nn.Linear(size, CLASSES)


def classify(
    task: ProbeTask,
    modules: Sequence[nn.Module],
    logits: Logits,
    schedule: Schedule,
    seed: int,
    data_device: torch.device,
) -> tuple[Predictor, History]:
    """The loss is a sum over variables, so each module gets the gradient it would get alone.

    `logits` takes the numbers of frames on the device `data_device`.
    """
    labels = task.labels.T.to(data_device)
    learners = [
        Learner(module, schedule.learning_rate, EPSILON, "max", schedule.patience, PLATEAU)
        for module in modules
    ]

    def going() -> list[int]:
        return [number for number, learner in enumerate(learners) if not learner.stopped]

    def objective(rows: Tensor) -> dict[str, Tensor]:
        scores = logits(rows, going()).flatten(0, 1)
        of_rows = labels[:, rows]  # indexing by a list would copy it to the device, and wait
        true = to_device(torch.stack([of_rows[number] for number in going()], 1), scores.device)
        return {"cross_entropy": cross_entropy(scores, true.flatten(), reduction="sum") / len(rows)}

    @torch.no_grad()
    def predict(rows: Tensor, wanted: Sequence[int] = range(len(modules))) -> Tensor:
        parts = [
            logits(part, wanted).argmax(2) for part in rows.to(data_device).split(ROWS_AT_ONCE)
        ]
        return torch.cat(parts).cpu()

    def validate() -> list[float]:
        rows, weights, _ = task.pools["validation"]
        right = predict(rows, going()) == task.labels[rows][:, going()]
        # Rounded, or the order of a sum could pass for a gain.
        return (weights @ right.double() / weights.sum()).round(decimals=12).tolist()

    epochs = task.pools["train"].epochs(schedule, torch.Generator(data_device).manual_seed(seed))
    return predict, train(learners, objective, epochs, validate, "validation_accuracy")
