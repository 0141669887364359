"""What each slot of any model attends to: how far hiding a part of the image moves its code."""

from itertools import pairwise, product

import numpy as np
import torch
from torch import Tensor

from contrastlab.evaluation.encoding import SupportsEncode

CELLS = 10  # a side, as in the maps of the Atari extractor


def occlusion_maps(model: SupportsEncode, observation: Tensor) -> Tensor:
    """Maps uint8 (channels, height, width) to distances (slots, CELLS, CELLS).

    Each cell in turn is painted in the image's median colour. A flat code counts as one slot.
    """
    background = observation.flatten(1).median(1).values[:, None, None]
    rows, columns = (
        pairwise(np.linspace(0, n, CELLS + 1, dtype=int)) for n in observation.shape[1:]
    )
    images = observation.repeat(CELLS**2 + 1, 1, 1, 1)
    for image, (row, column) in zip(images[1:], product(rows, columns), strict=True):
        image[:, slice(*row), slice(*column)] = background
    codes = model.encode(images).cpu()
    slots = codes.flatten(2) if codes.ndim > 2 else codes[:, None]
    distances: Tensor = torch.linalg.vector_norm(slots[1:] - slots[0], dim=2)
    return distances.T.reshape(-1, CELLS, CELLS)
