"""The warm-up agent. Its input and tensor names are baby-a3c's, so those checkpoints load too."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from contrastlab.storage.files import Format
from contrastlab.storage.weights import load_checked, load_weights

AGENT = Format("contrastlab.agent", 1)
VIEW_SIZE = 80
MEMORY_SIZE = 256


def views(screens: Sequence[NDArray[np.uint8]]) -> Tensor:
    """Returns RGB screens as the agent sees them: (screens, 80, 80), grey, in [0, 1]."""
    return torch.from_numpy(np.stack([_view(screen) for screen in screens])) / 255


def _view(screen: NDArray[np.uint8]) -> NDArray[np.uint8]:
    field = screen[35:195]
    grey = field[..., 0].astype(np.float32) + field[..., 1] + field[..., 2]
    # baby-a3c's resizing stretched each frame to the full range, and its agents fail without it.
    grey -= grey.min()
    grey *= 255 / max(grey.max(), 1)
    image = Image.fromarray((grey + 0.5).astype(np.uint8))
    return np.asarray(image.resize((VIEW_SIZE, VIEW_SIZE), Image.Resampling.BILINEAR))


class Agent(nn.Module):
    """Four convolutions, a GRU cell, and linear policy and value heads."""

    def __init__(self, action_count: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 32, 3, stride=2, padding=1)
        self.conv2 = nn.Conv2d(32, 32, 3, stride=2, padding=1)
        self.conv3 = nn.Conv2d(32, 32, 3, stride=2, padding=1)
        self.conv4 = nn.Conv2d(32, 32, 3, stride=2, padding=1)
        self.gru = nn.GRUCell(32 * 5 * 5, MEMORY_SIZE)
        self.critic_linear = nn.Linear(MEMORY_SIZE, 1)
        self.actor_linear = nn.Linear(MEMORY_SIZE, action_count)

    def forward(self, view: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits (games, actions), values (games,) and the next memory (games, 256)."""
        features = view[:, None]
        for convolution in (self.conv1, self.conv2, self.conv3, self.conv4):
            features = nn.functional.elu(convolution(features))
        memory = self.gru(features.flatten(1), memory)
        return self.actor_linear(memory), self.critic_linear(memory)[:, 0], memory

    @torch.no_grad()
    def greedy(self, screens: Sequence[NDArray[np.uint8]]) -> list[int]:
        """Returns the likeliest actions, with a zero recurrent state as the authors had."""
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # rounding, and with it a close choice, depends on the threads
        logits, _, _ = self(views(screens), torch.zeros(len(screens), MEMORY_SIZE))
        torch.set_num_threads(threads)
        return [int(action) for action in logits.argmax(1)]


def load_agent(path: Path, action_count: int) -> Agent:
    agent = Agent(action_count)
    problem = f"{path} is not a baby-a3c agent for a game with {action_count} actions"
    load_checked(agent, load_weights(path, AGENT), problem)
    return agent
