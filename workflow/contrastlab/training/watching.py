"""Watches a training as it goes: scores the model on validation data, and passes on the curves.

Nothing here can change a result, since it works on a copy of the model, with its own generator.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from contrastlab.progress import log
from contrastlab.training.state import CurvePoint, TrainState


@dataclass
class Watcher:
    score: Callable[[Any], Mapping[str, float]] | None = None
    """Returns the validation scores of a copy of the model, which is in eval mode."""
    checks: int = 0
    """How many times each stage is scored, at even intervals."""
    show: Callable[[Mapping[str, TrainState]], None] = lambda stages: None
    stages: dict[str, TrainState] = field(default_factory=dict)

    def after_step(self, stage: str, state: TrainState, model: nn.Module | None) -> None:
        self.stages[stage], total = state, state.progress.total
        is_due = state.step * self.checks // total > (state.step - 1) * self.checks // total
        if is_due and self.score and model is not None:
            gpus = [one.device for one in state.learners if one.device.type == "cuda"]
            try:
                with torch.random.fork_rng(gpus[:1]), torch.no_grad():
                    scores = self.score(_copy_of(model))
                state.validation += [CurvePoint(state.step, *pair) for pair in scores.items()]
            except Exception as error:  # a user's module may fail in any way, and still train
                log.warning("training goes on without validation scores: %s", error)
                self.score = None
        self.show(self.stages)


def _copy_of(model: nn.Module) -> nn.Module:
    """The copy of a method shares its training data."""
    shared = {id(model.data): model.data} if hasattr(model, "data") else {}
    return deepcopy(model, shared).eval()


current_watcher = ContextVar[Watcher | None]("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = current_watcher.set(watcher)
    try:
        yield
    finally:
        current_watcher.reset(token)
