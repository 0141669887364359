"""The plain way to run the extractor: on whole observations, as the paper describes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from contrastlab.cswm.extractors import Extractor
from contrastlab.cswm.index import Index
from contrastlab.cswm.networks import WorldModel
from contrastlab.episodes.episodes import Episodes
from contrastlab.settings.sections import Precision
from contrastlab.training.placement import convolving_in, placed, sent


class DenseObservations:
    def __init__(
        self, episodes: Episodes, device: torch.device, precision: Precision = "float32"
    ) -> None:
        self._frames = placed(torch.from_numpy(episodes.frames), device)
        self._device, self._precision, self.home = device, precision, self._frames.device
        self._frames_of = torch.from_numpy(episodes.observation_frames()).to(self.home)

    def pixels(self, index: Index) -> Tensor:
        """(batch, channels, height, width), in [0, 1]."""
        frames = self._frames[self._frames_of[index.episode, index.step]]
        return sent(frames, self._device).flatten(1, 2) / 255

    def codes(self, model: WorldModel, passes: Sequence[Index]) -> Tensor:
        return model.code(self.maps(model.extractor, passes))

    def maps(self, extractor: Extractor, passes: Sequence[Index]) -> Tensor:
        """The maps of all passes, end to end. Each pass has its own batch-norm statistics."""
        with convolving_in(self._precision, self._device):
            maps = [extractor(self.pixels(index)) for index in passes]
        return torch.cat(maps).to(torch.get_default_dtype())
