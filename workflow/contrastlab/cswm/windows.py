"""The fast way to run the large extractor: each layer convolves its distinct windows once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from contrastlab.data.episodes import Episodes
from contrastlab.fast import mlp as shortcuts
from contrastlab.fast.distinct import distinct_rows
from contrastlab.fast.shared_maps import SharedMaps
from contrastlab.methods.cswm.extractors import Extractor, LargeExtractor
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.training.batches import Index


class WindowObservations:
    data_device = torch.device("cpu")

    def __init__(self, episodes: Episodes) -> None:
        self._frames = episodes.frames
        self._frames_of = torch.from_numpy(episodes.observation_frames())

    def codes(self, model: WorldModel, passes: Sequence[Index]) -> Tensor:
        return shortcuts.code(model, self.maps(model.extractor, passes))

    def maps(self, extractor: Extractor, passes: Sequence[Index]) -> Tensor:
        """The maps of all passes, end to end. Each pass has its own batch-norm statistics."""
        assert isinstance(extractor, LargeExtractor)
        logits = [self._pixels(index).through(extractor.layers) for index in passes]
        parts = [maps._replace(vectors=maps.vectors.sigmoid()).dense() for maps in logits]
        return torch.cat([part.contiguous() for part in parts])

    def _pixels(self, index: Index) -> SharedMaps:
        frames = self._frames[self._frames_of[index.episode, index.step].numpy()]
        pixels = frames.reshape(len(frames), -1, *frames.shape[3:]).transpose(0, 2, 3, 1)
        *grid, channels = pixels.shape
        words = np.zeros((*grid, -(-channels // 4) * 4), np.uint8)  # compared 4 bytes at a time
        words[..., :channels] = pixels
        colours = distinct_rows(words.reshape(-1, words.shape[3]).view(np.int32))
        vectors = torch.from_numpy(colours.values.view(np.uint8)[:, :channels]) / 255
        return SharedMaps(vectors, colours.places.reshape(grid), colours.counts)
