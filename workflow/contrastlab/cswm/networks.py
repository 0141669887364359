"""The networks of a C-SWM (Biza et al., section 2 and appendix C.4)."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from contrastlab.episodes.episodes import Episodes
from contrastlab.settings.jobs import RunJob

KERNEL = 9  # of the first convolution
CELL = 5  # pixels a side under one cell of a map
MAP_SIZE = 10
IMAGE_SIZE = CELL * MAP_SIZE


@dataclass(frozen=True)
class Architecture:
    input_channels: int
    channels: int
    width: int
    slots: int
    slot_size: int
    action_count: int

    @classmethod
    def of(cls, job: RunJob, episodes: Episodes) -> Self:
        return cls(
            input_channels=episodes.observation_shape[0],
            channels=job.network.channels,
            width=job.network.width,
            slots=job.slots,
            slot_size=job.slot_size,
            action_count=episodes.action_count,
        )


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.LayerNorm(width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )


class MediumExtractor(nn.Module):
    """Pixels (batch, channels, 50, 50) to one map per slot (batch, slots, 10, 10)."""

    def __init__(self, input_channels: int, channels: int, slots: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(input_channels, channels, KERNEL, padding=KERNEL // 2)
        self.norm = nn.BatchNorm2d(channels)
        self.activation = nn.LeakyReLU(0.01, inplace=True)
        self.second = nn.Conv2d(channels, slots, CELL, stride=CELL)
        for convolution in (self.first, self.second):
            nn.init.xavier_uniform_(convolution.weight)
            nn.init.zeros_(convolution.get_parameter("bias"))

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.sigmoid(self.second(self.activation(self.norm(self.first(pixels)))))


class Transition(nn.Module):
    """The graph network that predicts the next code (equations 1 and 2)."""

    def __init__(self, slots: int, slot_size: int, action_count: int, width: int) -> None:
        super().__init__()
        self.action_count = action_count
        self.edge = mlp(2 * slot_size, width, width) if slots > 1 else None
        self.node = mlp(slot_size + action_count + (width if slots > 1 else 0), width, slot_size)

    def forward(self, code: Tensor, action: Tensor) -> Tensor:
        """(batch, slots, slot size) and (batch,) to the predicted next code."""
        slots = code.shape[1]
        one_hot = action[:, None] == torch.arange(self.action_count, device=action.device)
        inputs = [code, one_hot.to(code.dtype)[:, None].expand(-1, slots, -1)]
        if self.edge is not None:
            # Rolling by 1 to K - 1 pairs each slot with every other.
            pairs = [torch.cat([code, code.roll(shift, 1)], 2) for shift in range(1, slots)]
            inputs.append(self.edge(torch.stack(pairs)).sum(0))
        change: Tensor = self.node(torch.cat(inputs, 2))
        return code + change


class WorldModel(nn.Module):
    """An extractor, an object MLP and a transition: a C-SWM, or with one slot the AE baseline."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.extractor = MediumExtractor(a.input_channels, a.channels, a.slots)
        self.objects = mlp(MAP_SIZE**2, a.width, a.slot_size)
        self.transition = Transition(a.slots, a.slot_size, a.action_count, a.width)

    def code(self, maps: Tensor) -> Tensor:
        """Maps (batch, slots, 10, 10) to codes (batch, slots, slot size)."""
        code: Tensor = self.objects(maps.flatten(2))
        return code
