"""The plain way to run the extractor: on whole observations, as the paper describes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from contrastlab.config.sections import Precision
from contrastlab.data.episodes import Episodes
from contrastlab.methods.cswm.extractors import Extractor
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.training.batches import Index
from contrastlab.training.device import autocast_convolutions, place_data, to_device


class DenseObservations:
    def __init__(
        self, episodes: Episodes, device: torch.device, precision: Precision = "float32"
    ) -> None:
        self._frames = place_data(torch.from_numpy(episodes.frames), device)
        self._device, self._precision, self.data_device = device, precision, self._frames.device
        self._frames_of = torch.from_numpy(episodes.observation_frames()).to(self.data_device)

    def pixels(self, index: Index) -> Tensor:
        """(batch, channels, height, width), in [0, 1]."""
        frames = self._frames[self._frames_of[index.episode, index.step]]
        return to_device(frames, self._device).flatten(1, 2) / 255

    def codes(self, model: WorldModel, passes: Sequence[Index]) -> Tensor:
        return model.code(self.maps(model.extractor, passes))

    def maps(self, extractor: Extractor, passes: Sequence[Index]) -> Tensor:
        """The maps of all passes, end to end. Each pass has its own batch-norm statistics."""
        with autocast_convolutions(self._precision, self._device):
            maps = [extractor(self.pixels(index)) for index in passes]
        return torch.cat(maps).to(torch.get_default_dtype())
