"""A module in training: its optimiser, its best epoch so far, and when it stops."""

import math
from copy import deepcopy
from typing import Any, Literal

import torch
from torch import nn
from torch.optim.lr_scheduler import ReduceLROnPlateau


class Learner:
    def __init__(
        self,
        module: nn.Module,
        learning_rate: float,
        epsilon: float = 1e-8,
        best: Literal["min", "max"] = "min",
        patience: float = math.inf,
        plateau: dict[str, Any] | None = None,
    ) -> None:
        """Stops after `patience` epochs without a gain. `plateau` sets up ReduceLROnPlateau."""
        self.module, self.patience = module, patience
        self.optimizer = torch.optim.Adam(
            module.parameters(), lr=learning_rate, eps=epsilon, fused=True
        )
        self.scheduler = ReduceLROnPlateau(self.optimizer, best, **plateau) if plateau else None
        self.sign = 1 if best == "min" else -1
        self.epochs = self.kept_epoch = 0
        self._lowest, self._kept = math.inf, dict[str, Any]()
        self.device, self._finished = next(module.parameters()).device, False

    @property
    def stopped(self) -> bool:
        return self.epochs - self.kept_epoch >= self.patience

    def judge(self, result: float) -> None:
        """End an epoch."""
        self.epochs += 1
        if self.sign * result < self._lowest:
            self._lowest, self.kept_epoch = self.sign * result, self.epochs
            self._kept = deepcopy(self.module.state_dict())
        if self.scheduler:
            self.scheduler.step(result)

    def finish(self) -> None:
        """Go back to the best epoch."""
        if not self._finished:
            self.module.load_state_dict(self._kept)
        self.module.eval()
        self._finished = True

    def state(self) -> dict[str, Any]:
        counts = self.epochs, self.kept_epoch, self._lowest, self._finished
        state = {"counts": counts, "weights": self.module.state_dict()}
        if self._finished:
            return state
        scheduler = self.scheduler and self.scheduler.state_dict()
        return state | {"kept": self._kept, "adam": self.optimizer.state_dict(), "rate": scheduler}

    def restore(self, state: dict[str, Any]) -> None:
        self.epochs, self.kept_epoch, self._lowest, self._finished = state["counts"]
        self.module.load_state_dict(state["weights"])
        if not self._finished:
            self._kept = state["kept"]
            self.optimizer.load_state_dict(state["adam"])
            if self.scheduler:
                self.scheduler.load_state_dict(state["rate"])
