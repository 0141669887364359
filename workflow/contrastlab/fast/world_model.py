"""A world model that encodes stored observations by a fast path."""

import numpy as np
import torch
from torch import Tensor

from contrastlab.config.sections import DEFAULT_COMPUTE
from contrastlab.data.episodes import NO_ACTION, Episodes
from contrastlab.fast.observations import DenseObservations, choose_path, matches_plain_path
from contrastlab.networks.world_model import WorldModel
from contrastlab.training.batches import Index
from contrastlab.training.device import CPU

PATCHES = DEFAULT_COMPUTE.model_copy(update={"compute": "patches"})


class FastWorldModel(WorldModel):
    _is_fast: bool | None = None
    """Decided once, at first use."""

    @torch.no_grad()
    def encode(self, observations: Tensor) -> Tensor:
        is_plain = observations.is_floating_point() or "encoder" in self.own_classes
        if is_plain or self._is_fast is False or next(self.parameters()).device != CPU:
            return super().encode(observations)
        self.eval().check_observations(observations)
        episodes, compute = (
            _as_episodes(observations),
            PATCHES if self._is_fast else DEFAULT_COMPUTE,
        )
        path = choose_path(episodes, compute, CPU, self.architecture.extractor)
        if self._is_fast is None:
            is_dense = isinstance(path, DenseObservations)
            self._is_fast = not is_dense and matches_plain_path(self, path, episodes)
        if not self._is_fast:
            return super().encode(observations)
        rows = torch.arange(len(observations))
        return self.code(path.maps(self.extractor, [Index.of_rows(rows, 1)]))


def _as_episodes(observations: Tensor) -> Episodes:
    """Wraps each observation as an episode of RGB frames, which share more patches than stacks."""
    count, channels, *size = observations.shape
    stack = 1 if channels % 3 else channels // 3
    frames = observations.cpu().numpy().reshape(count * stack, -1, *size)
    return Episodes(frames, np.full(len(frames), NO_ACTION), None, np.full(count, stack), 1, stack)
