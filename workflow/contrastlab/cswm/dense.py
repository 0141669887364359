"""The plain way to run the extractor: on whole observations, as the paper describes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from contrastlab.cswm.extractors import Extractor
from contrastlab.cswm.index import Index
from contrastlab.episodes.episodes import Episodes


class DenseObservations:
    def __init__(self, episodes: Episodes, device: torch.device) -> None:
        self._frames = torch.from_numpy(episodes.frames).to(device)
        self._frames_of = torch.from_numpy(episodes.observation_frames())

    def pixels(self, index: Index) -> Tensor:
        """(batch, channels, height, width), in [0, 1]."""
        numbers = self._frames_of[index.episode, index.step].to(self._frames.device)
        return self._frames[numbers].flatten(1, 2) / 255

    def maps(self, extractor: Extractor, passes: Sequence[Index]) -> Tensor:
        """The maps of all passes, end to end. Each pass has its own batch-norm statistics."""
        return torch.cat([extractor(self.pixels(index)) for index in passes])
