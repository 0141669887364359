"""The training data of a world model."""

from functools import cached_property
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from contrastlab.data.episodes import Episodes
from contrastlab.data.reader import read_episodes, read_parts, read_without_frames
from contrastlab.errors import ContrastlabError
from contrastlab.fast.observations import (
    DenseObservations,
    Observations,
    PatchObservations,
    choose_path,
    matches_plain_path,
)
from contrastlab.fast.patch_index import PatchIndex, read_index
from contrastlab.jobs.specs import RunSpec
from contrastlab.networks.architecture import Architecture
from contrastlab.networks.world_model import WorldModel
from contrastlab.training.batches import Index, Shape
from contrastlab.training.device import can_use_fast_path, to_device
from contrastlab.training.loop import seeded


class Transitions:
    """A world model's training episodes, as `data`. Its methods take an Index of any shape."""

    observations: Observations

    def __init__(self, spec: RunSpec, episodes: Episodes, device: torch.device) -> None:
        self.device, self.shape = device, Shape(len(episodes), episodes.steps)
        channels, height, width = episodes.observation_shape
        self.architecture = Architecture(
            channels,
            (height, width),
            action_count=episodes.action_count,
            continuous=episodes.continuous,
            **spec.model_dump(include={"channels", "width", "slots", "slot_size", "objects"}),
            extractor=spec.extractor,
        )
        self._episodes, self._arithmetic = episodes, spec.arithmetic
        self._actions = torch.from_numpy(episodes.observation_actions())
        self._stored: tuple[Path, PatchIndex] | None = None

    @classmethod
    def read(cls, spec: RunSpec, path: Path, patches: Path | None, device: torch.device) -> Self:
        """With a patch index, the frames are read only if asked for, as they take gigabytes."""
        index = patches and can_use_fast_path(spec.arithmetic, device) and read_index(patches)
        data = cls(spec, read_without_frames(path) if index else read_episodes(path), device)
        data._stored = (path, index) if index else None
        return data

    def actions(self, batch: Index) -> Tensor:
        """Returns the action taken in each state."""
        episode, step = batch.checked(self.shape.steps - 1)
        return to_device(self._actions[episode, step], self.device)

    def rewards(self, batch: Index) -> Tensor:
        """Returns the reward for the action taken in each state."""
        if self._episodes.rewards is None:
            raise ContrastlabError("these episodes have no rewards")
        episode, step = batch.checked(self.shape.steps - 1)
        rewards = torch.from_numpy(self._episodes.rewards).view(self.shape.episodes, -1)
        return to_device(rewards[episode, step + self._episodes.stack - 1], self.device)

    def pixels(self, batch: Index) -> Tensor:
        """Returns each state's observation: (..., channels, height, width), in [0, 1]."""
        return self.plain.pixels(batch.checked(self.shape.steps))

    @cached_property
    def plain(self) -> DenseObservations:
        episodes = read_episodes(self._stored[0]) if self._stored else self._episodes
        return DenseObservations(episodes, self.device, self._arithmetic.precision)

    def choose_path(self) -> None:
        """Takes the fast path (see fast/) if it applies, and matches plain PyTorch."""
        episodes, extractor = self._episodes, self.architecture.extractor
        if self._stored:
            self.observations = PatchObservations(episodes, self._stored[1])
            episodes = next(read_parts(self._stored[0], 2))
        else:
            self.observations = choose_path(episodes, self._arithmetic, self.device, extractor)
        if isinstance(self.observations, DenseObservations):
            self.plain = self.observations
            return
        with seeded(0):
            model = WorldModel(self.architecture)
        if not matches_plain_path(model, self.observations, episodes):
            self.observations = self.plain
