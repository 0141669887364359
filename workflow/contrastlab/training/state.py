"""A module in training: its optimiser, its best epoch so far, and when it stops."""

import io
import math
import zlib
from collections import defaultdict, deque
from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any, Literal, NamedTuple

import torch
from torch import Generator, Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from contrastlab.errors import ContrastlabError, Diverged
from contrastlab.progress import Progress
from contrastlab.storage.files import LOGGED
from contrastlab.storage.upgrades import upgraded_learner


def adam(module: nn.Module, learning_rate: float, epsilon: float = 1e-8) -> Optimizer:
    return torch.optim.Adam(module.parameters(), learning_rate, eps=epsilon, fused=True)


class Learner:
    def __init__(
        self,
        module: nn.Module,
        optimizer: Optimizer,
        scheduler: LRScheduler | None = None,
        best: Literal["min", "max"] = "min",
        patience: float = math.inf,
        max_gradient_norm: float | None = None,
        keeps_last_epoch: bool = False,
    ) -> None:
        """Stops after `patience` epochs without a gain.

        ReduceLROnPlateau is stepped after each epoch, and any other scheduler after each update.
        """
        self.module, self.optimizer, self.scheduler = module, optimizer, scheduler
        self.patience, self.max_gradient_norm = patience, max_gradient_norm
        self.sign, self.keeps_last_epoch = 1 if best == "min" else -1, keeps_last_epoch
        self.epochs = self.kept_epoch = 0
        self._best_score, self._best_weights = math.inf, dict[str, Any]()
        self.device, self._finished = next(module.parameters()).device, False

    @property
    def stopped(self) -> bool:
        return self.epochs - self.kept_epoch >= self.patience

    def step(self) -> None:
        """Updates the weights from their gradients."""
        if self.max_gradient_norm:
            nn.utils.clip_grad_norm_(self.module.parameters(), self.max_gradient_norm)
        self.optimizer.step()
        if self.scheduler and not isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step()

    def end_epoch(self, score: float) -> None:
        """Saves the weights if `score` is the best so far, and steps the scheduler."""
        self.epochs += 1
        if self.keeps_last_epoch or self.sign * score < self._best_score:
            self._best_score, self.kept_epoch = self.sign * score, self.epochs
            self._best_weights = deepcopy(self.module.state_dict())
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step(score)

    def finish(self) -> None:
        """Restores the best epoch's weights, and switches to eval mode."""
        if not self._finished:
            self.module.load_state_dict(self._best_weights)
        self.module.eval()
        self._finished = True

    def state(self) -> dict[str, Any]:
        counts = self.epochs, self.kept_epoch, self._best_score, self._finished
        state = {"counts": counts, "weights": self.module.state_dict()}
        # Such as a method's own count of its steps.
        attributes = vars(self.module).items()
        state["numbers"] = {name: one for name, one in attributes if type(one) in (int, float)}
        if self._finished:
            return state
        scheduler = self.scheduler and self.scheduler.state_dict()
        return state | {
            "kept": self._best_weights,
            "adam": self.optimizer.state_dict(),
            "rate": scheduler,
        }

    def restore(self, state: dict[str, Any]) -> None:
        state = upgraded_learner(state, self.module.state_dict())
        self.epochs, self.kept_epoch, self._best_score, self._finished = state["counts"]
        vars(self.module).update(state["numbers"])
        self.module.load_state_dict(state["weights"])
        if not self._finished:
            self._best_weights = state["kept"]
            self.optimizer.load_state_dict(state["adam"])
            if self.scheduler:
                self.scheduler.load_state_dict(state["rate"])


def joined(learners: Sequence[Learner]) -> Learner:
    """Returns one learner that steps all of these for an epoch, with a kernel for each rate.

    Several learners must use Adam, and may differ only in their rates.
    """
    if len(learners) == 1:
        return learners[0]
    by_rate, states = defaultdict[float, list[Tensor]](list), dict[Tensor, Any]()
    for optimizer in (learner.optimizer for learner in learners):
        [group] = optimizer.param_groups
        by_rate[group["lr"]] += group["params"]
        states |= {weight: optimizer.state[weight] for weight in group["params"]}
    together = copy(learners[0])
    groups = [{"params": weights, "lr": rate} for rate, weights in by_rate.items()]
    together.optimizer = torch.optim.Adam(groups, eps=group["eps"], fused=True)
    together.optimizer.state.update(states)  # shared, so each learner's checkpoint stays whole
    return together


CURVE_POINTS = 200


class CurvePoint(NamedTuple):
    """A term of the loss, or a logged value, averaged over the steps since the last point."""

    step: int
    term: str
    value: float


class TrainState:
    """Resumable training state. Copies losses to the CPU only per curve point, to avoid syncs."""

    def __init__(self, total: int, learners: Sequence[Learner], rngs: Sequence[Generator]) -> None:
        self.learners, self.rngs = learners, rngs
        self.steps_per_point = math.ceil(total / CURVE_POINTS)
        self.progress = Progress("step", total)
        self.step = 0
        self.batches = deque[Tensor]()
        """The batches that remain in this epoch."""
        self.names: list[str] = []
        self.pending: list[Tensor] = []
        self.logged: dict[str, list[Tensor]] = {}
        self.epoch: list[float] = []
        self.epoch_losses: list[float] = []
        self.curve: list[CurvePoint] = []
        self.validation: list[CurvePoint] = []

    def add(self, terms: dict[str, Tensor], logged: dict[str, Tensor]) -> None:
        self.step += 1
        for name, value in logged.items():
            self.logged.setdefault(name, []).append(value)
        self.names = list(terms)
        self.pending.append(torch.stack(list(terms.values())).detach())
        if len(self.pending) == self.steps_per_point:
            self._flush_losses()

    def end_epoch(self) -> float:
        """Returns the epoch's mean batch loss, unweighted by size as in the original C-SWM."""
        if self.pending:
            self._flush_losses()
        self.epoch_losses.append(sum(self.epoch) / len(self.epoch))
        self.epoch = []
        return self.epoch_losses[-1]

    def add_point(self, name: str, value: float) -> None:
        self._require_finite(torch.tensor(value))
        self.curve.append(CurvePoint(self.step, name, value))

    def to_bytes(self) -> bytes:
        state = {
            "devices": self._devices(),
            "learners": [learner.state() for learner in self.learners],
            "rngs": [rng.get_state() for rng in self.rngs],
            "batches": list(self.batches),
            "pending": self.pending,
            "logged": self.logged,
            "counts": (self.step, self.names, self.epoch, self.epoch_losses),
            "curve": [tuple(point) for point in self.curve],
            "validation": [tuple(point) for point in self.validation],
        }
        torch.save(state, content := io.BytesIO())
        return content.getvalue()

    def restore(self, content: bytes) -> None:
        state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        began_on, *rng_devices = state["devices"].split("/")
        if began_on != (now := self.learners[0].device.type):
            raise ContrastlabError(
                f"this training began on {began_on}, and cannot resume on {now}: use "
                f"device={began_on}, or delete its checkpoint"
            )
        for learner, saved in zip(self.learners, state["learners"], strict=True):
            learner.restore(saved)
        for rng, saved, device in zip(self.rngs, state["rngs"], rng_devices, strict=False):
            if device == rng.device.type:
                rng.set_state(saved)
            else:  # the first release drew batches on the GPU, whose state no CPU can continue
                rng.manual_seed(zlib.crc32(saved.numpy().tobytes()))
        self.batches.extend(state["batches"])
        self.pending = [terms.to(self.learners[0].device) for terms in state["pending"]]
        self.logged = state.get("logged", {})
        self.step, self.names, self.epoch, self.epoch_losses = state["counts"]
        self.curve = [CurvePoint(*point) for point in state["curve"]]
        self.validation = [CurvePoint(*point) for point in state.get("validation", ())]
        self.progress.first = self.step

    def _devices(self) -> str:
        return "/".join([self.learners[0].device.type, *(rng.device.type for rng in self.rngs)])

    def _require_finite(self, values: Tensor) -> None:
        if not values.isfinite().all():
            raise Diverged(f"the loss is not finite by step {self.step}: lower the learning rate")

    def _flush_losses(self) -> None:
        values, self.pending = torch.stack(self.pending).cpu(), []
        self._require_finite(values)
        self.epoch += values.sum(1).tolist()
        means = dict(zip(self.names, values.mean(0).tolist(), strict=True))
        for name, logged in self.logged.items():
            means[LOGGED + name] = torch.stack([one.cpu() for one in logged]).mean().item()
        self.logged = {}
        self.curve += [CurvePoint(self.step, name, mean) for name, mean in means.items()]
        self.progress.update(self.step, ", ".join(f"{n} {mean:.4g}" for n, mean in means.items()))
