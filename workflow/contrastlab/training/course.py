"""How far a training has come: its losses so far, and all else that it needs to go on."""

import io
import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Generator, Tensor

from contrastlab.errors import ContrastlabError
from contrastlab.progress import Progress
from contrastlab.training.learner import Learner

CURVE_POINTS = 200


class Point(NamedTuple):
    """A term of the loss, averaged over the steps since the last point."""

    step: int
    term: str
    value: float


class Course:
    """Reads losses only once per point of the curve, since reading waits for the device."""

    def __init__(self, total: int, learners: Sequence[Learner], rngs: Sequence[Generator]) -> None:
        self.learners, self.rngs = learners, rngs
        self.steps_per_point = math.ceil(total / CURVE_POINTS)
        self.progress = Progress("step", total)
        self.step = 0
        self.batches = deque[Tensor]()
        """What is left of this epoch."""
        self.names: list[str] = []
        self.pending: list[Tensor] = []
        self.epoch: list[float] = []
        self.epoch_losses: list[float] = []
        self.curve: list[Point] = []

    def add(self, terms: dict[str, Tensor]) -> None:
        self.step += 1
        self.names = list(terms)
        self.pending.append(torch.stack(list(terms.values())).detach())
        if len(self.pending) == self.steps_per_point:
            self._read()

    def end_epoch(self) -> float:
        """The mean over batches. A short last one counts fully, as in the authors' code."""
        if self.pending:
            self._read()
        self.epoch_losses.append(sum(self.epoch) / len(self.epoch))
        self.epoch = []
        return self.epoch_losses[-1]

    def note(self, name: str, value: float) -> None:
        self._require_finite(torch.tensor(value))
        self.curve.append(Point(self.step, name, value))

    def state(self) -> bytes:
        state = {
            "devices": self._devices(),
            "learners": [learner.state() for learner in self.learners],
            "rngs": [rng.get_state() for rng in self.rngs],
            "batches": list(self.batches),
            "pending": self.pending,
            "counts": (self.step, self.names, self.epoch, self.epoch_losses),
            "curve": [tuple(point) for point in self.curve],
        }
        torch.save(state, content := io.BytesIO())
        return content.getvalue()

    def restore(self, content: bytes) -> None:
        state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        if state["devices"] != self._devices():
            raise ContrastlabError(
                f"this training began with its model and random numbers on {state['devices']}, and "
                f"cannot go on with {self._devices()}: use that device, or delete its checkpoint"
            )
        for learner, saved in zip(self.learners, state["learners"], strict=True):
            learner.restore(saved)
        for rng, saved in zip(self.rngs, state["rngs"], strict=True):
            rng.set_state(saved)
        self.batches.extend(batch.to(self.rngs[0].device) for batch in state["batches"])
        self.pending = [terms.to(self.learners[0].device) for terms in state["pending"]]
        self.step, self.names, self.epoch, self.epoch_losses = state["counts"]
        self.curve = [Point(*point) for point in state["curve"]]
        self.progress.first = self.step

    def _devices(self) -> str:
        return "/".join([self.learners[0].device.type, *(rng.device.type for rng in self.rngs)])

    def _require_finite(self, values: Tensor) -> None:
        if not values.isfinite().all():
            raise ContrastlabError(
                f"the loss is not finite by step {self.step}: lower the learning rate"
            )

    def _read(self) -> None:
        values, self.pending = torch.stack(self.pending).cpu(), []
        self._require_finite(values)
        self.epoch += values.sum(1).tolist()
        means = dict(zip(self.names, values.mean(0).tolist(), strict=True))
        self.curve += [Point(self.step, name, mean) for name, mean in means.items()]
        self.progress.update(self.step, ", ".join(f"{n} {mean:.4g}" for n, mean in means.items()))
