"""The fast way to run a two-layer extractor: convolve each distinct patch once.

A cell of a map depends only on a patch of the padded observation, 13x13 on Atari, and most patches
of a batch are repeats. The result equals that of dense.py, to rounding.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from contrastlab.data.episodes import Episodes
from contrastlab.fast import mlp as shortcuts
from contrastlab.fast.cells import cell_logits
from contrastlab.fast.distinct import Array, distinct_rows
from contrastlab.fast.first_convolution import pad_to_rgb, responses_to
from contrastlab.fast.patch_index import PatchIndex
from contrastlab.fast.shared_maps import gather_rows
from contrastlab.methods.cswm.extractors import Extractor, TwoLayerExtractor
from contrastlab.methods.cswm.networks import WorldModel
from contrastlab.training.batches import Index


class PatchObservations:
    data_device = torch.device("cpu")

    def __init__(self, episodes: Episodes, index: PatchIndex) -> None:
        """The pixels of `episodes` are not read."""
        self._patches, self._ids = pad_to_rgb(index.patches), index.ids
        self._frames_of = torch.from_numpy(episodes.observation_frames())
        self.nbytes = index.patches.nbytes + index.ids.nbytes

    def codes(self, model: WorldModel, passes: Sequence[Index]) -> Tensor:
        maps, places = self._distinct_maps(model.extractor, passes)
        return shortcuts.code(model, maps).index_select(0, places)

    def maps(self, extractor: Extractor, passes: Sequence[Index]) -> Tensor:
        """The maps of all passes, end to end. Each pass has its own batch-norm statistics."""
        maps, places = self._distinct_maps(extractor, passes)
        return maps.index_select(0, places)

    def _distinct_maps(
        self, extractor: Extractor, passes: Sequence[Index]
    ) -> tuple[Tensor, Tensor]:
        """The maps of each pass's distinct observations, and which one each observation has."""
        assert isinstance(extractor, TwoLayerExtractor)
        frames = torch.cat([self._frames_of[index.episode, index.step] for index in passes])
        ids = self._ids[frames.numpy()]
        # The first convolution is linear, so it splits into a sum over the stacked frames, whose
        # patches repeat more than their pairs do.
        wanted, parts = list[Array](), []
        for position in range(ids.shape[1]):
            found = distinct_rows(ids[:, position].reshape(-1, 1)).sorted()
            parts.append(found.places + sum(map(len, wanted)))
            wanted.append(found.values[:, 0])
        responses = responses_to(self._patches, wanted, extractor.first.weight / 255)
        count = ids[0, 0].size

        ends = np.cumsum([len(index.step) * count for index in passes])
        # Sorted, so that the responses are read in order.
        cells = [distinct_rows(rows).sorted() for rows in np.split(np.stack(parts, 1), ends[:-1])]
        maps, places = list[Tensor](), []
        for of_pass, logits in zip(cells, cell_logits(extractor, responses, cells), strict=True):
            observations = distinct_rows(of_pass.places.reshape(-1, count))
            places.append(observations.places + sum(map(len, maps)))
            maps.append(
                gather_rows(logits.sigmoid(), observations.values.reshape(-1, *ids.shape[2:]))
            )
        return torch.cat(maps).permute(0, 3, 1, 2), torch.from_numpy(np.concatenate(places))
