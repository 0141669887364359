"""What every method implements.

To write a method, subclass WorldModelMethod or EncoderMethod, and define `loss`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeVar

import torch
from torch import Generator, nn

from contrastlab.training.gpus import explaining_full_gpu
from contrastlab.training.loop import History, Stage, seeded, train_stage


class Method(nn.Module, ABC):
    """Networks, and how they are trained. `__init__` builds the networks."""

    keeps_last_epoch = False
    """Set it if the loss does not compare epochs, as when its targets move."""

    @abstractmethod
    def stages(self, rng: Generator) -> Iterator[Stage]:
        """Yields the training stages, in order. Batches are drawn with `rng`, on the CPU."""


M = TypeVar("M", bound=Method)


def fit(
    build_method: Callable[[], M], seed: int, device: torch.device
) -> tuple[M, dict[str, History]]:
    """Seeds, builds and trains a method. Returns it, and the history of each stage."""
    with seeded(seed) as rng, explaining_full_gpu():
        method = build_method().to(device)
        return method, {stage.name: train_stage(stage) for stage in method.stages(rng)}
