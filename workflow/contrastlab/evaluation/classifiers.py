"""Classifiers of ground-truth state variables, trained as in Anand et al. (2019)."""

import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim.lr_scheduler import ReduceLROnPlateau

from contrastlab.config.bvsdim import EarlyStoppingTraining
from contrastlab.config.games import Variable
from contrastlab.data.episodes import Episodes
from contrastlab.data.splits import Splits, state_labels
from contrastlab.training.batches import FrameSampler
from contrastlab.training.device import to_device
from contrastlab.training.loop import LossTerms, Stage, Staged, seeded
from contrastlab.training.state import Learner, adam

CLASSES = 256
CLASSIFIER_EPSILON = 1e-5  # of Adam
PREDICT_BATCH_SIZE = 128

Predictor = Callable[[Tensor], Tensor]
"""Maps frame numbers to their predicted labels, (frames, variables), on the CPU."""


class ProbeTask(NamedTuple):
    variables: Sequence[Variable]
    labels: Tensor
    """(frames, variables)"""
    pools: Mapping[str, FrameSampler]
    """The frames of each split: train, validation and test."""


def probe_task(episodes: Episodes, splits: Splits, variables: Sequence[Variable]) -> ProbeTask:
    labels = torch.from_numpy(state_labels(episodes)[:, [v.address for v in variables]]).long()
    pools = {
        name: FrameSampler.by_episode(splits.frames(episodes, name)) for name in splits.episodes
    }
    return ProbeTask(variables, labels, pools)


def new_head(variable: Variable, size: int, seed: int) -> nn.Linear:
    """Returns a linear head, seeded by the variable's name to be independent of the others."""
    with seeded(zlib.crc32(f"{variable.name}/{seed}".encode())):
        return nn.Linear(size, CLASSES)


class Classifiers(Staged):
    """One network for each variable, with an optimiser and early stopping of its own.

    The loss is a sum over variables, so each network gets the gradient that it would get alone.
    """

    stage_name = "probe"

    def __init__(
        self,
        task: ProbeTask,
        networks: Sequence[nn.Module],
        schedule: EarlyStoppingTraining,
        seed: int,
    ) -> None:
        super().__init__()
        self.task, self.networks, self.schedule = task, nn.ModuleList(networks), schedule
        self.seed = seed

    @abstractmethod
    def logits(self, rows: Tensor, variables: Sequence[int]) -> Tensor:
        """Returns (frames, variables, classes) for these frame and variable indices."""

    @torch.no_grad()
    def predict(self, rows: Tensor, variables: Sequence[int] | None = None) -> Tensor:
        """Returns the predicted labels (frames, variables), on the CPU."""
        wanted = range(len(self.networks)) if variables is None else variables
        parts = rows.split(PREDICT_BATCH_SIZE)
        return torch.cat([self.logits(part, wanted).argmax(2) for part in parts]).cpu()

    def stages(self, rng: Generator) -> Iterator[Stage]:
        task, schedule = self.task, self.schedule
        learners = []
        for network in self.networks:
            optimizer = adam(network, schedule.learning_rate, CLASSIFIER_EPSILON)
            plateau = ReduceLROnPlateau(optimizer, "max", factor=0.2, patience=5, min_lr=1e-5)
            learners.append(Learner(network, optimizer, plateau, "max", schedule.patience))

        def active() -> list[int]:
            return [number for number, learner in enumerate(learners) if not learner.stopped]

        def loss(rows: Tensor) -> LossTerms:
            logits = self.logits(rows, active()).flatten(0, 1)
            true = to_device(task.labels[rows][:, active()], logits.device)
            return {
                "cross_entropy": cross_entropy(logits, true.flatten(), reduction="sum") / len(rows)
            }

        def accuracies() -> list[float]:
            rows, weights, _ = task.pools["validation"]
            right = self.predict(rows, active()) == task.labels[rows][:, active()]
            # Rounded, so that floating-point noise does not count as an improvement.
            return (weights @ right.double() / weights.sum()).round(decimals=12).tolist()

        epochs = task.pools["train"].epochs(schedule, rng.manual_seed(self.seed))
        yield Stage(self.stage_name, learners, loss, epochs, accuracies, "validation_accuracy")
