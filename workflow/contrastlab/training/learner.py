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
        self._lowest = math.inf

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

    def restore_best(self) -> None:
        self.module.load_state_dict(self._kept)
        self.module.eval()
