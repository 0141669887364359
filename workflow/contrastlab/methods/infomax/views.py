"""Augmentations and mixing, from which the InfoMax methods build an anchor's positive views.

Frames are uint8, as (batch, 1, height, width). Views are stacked along a new first axis:
(views, batch, 1, height, width).
"""

import math
from collections.abc import Callable

import torch
from torch import Generator, Tensor
from torch.nn.functional import affine_grid, grid_sample

from contrastlab.errors import ContrastlabError

Views = tuple[Tensor, Tensor]
ViewBuilder = Callable[[Tensor, Generator], Tensor]
"""A custom function from anchors to their views."""


def mix(anchors: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Returns the minimum with `first` and the maximum with `second` (equations 1, 2)."""
    return torch.stack([torch.minimum(anchors, first), torch.maximum(anchors, second)])


def call_checked(builder: ViewBuilder, anchors: Tensor, rng: Generator) -> Tensor:
    """Calls a custom view builder on a copy of the anchors, and validates its view or views."""
    views: object = builder(anchors.clone(), rng)
    shaped = isinstance(views, Tensor) and views.ndim <= 5 and views.shape[-4:] == anchors.shape
    if not (isinstance(views, Tensor) and shaped and views.dtype == torch.uint8 and len(views)):
        raise ContrastlabError(
            f"a view builder must return a uint8 tensor like the anchors, {tuple(anchors.shape)}, "
            "or a stack of such tensors"
        )
    return views.reshape(-1, *anchors.shape).contiguous()


def other_rows(size: int, count: int, rng: Generator) -> Tensor:
    """Returns indices (count, size): for each row of a batch, `count` distinct other rows."""
    scores = torch.rand(size - 1, size, generator=rng, device=rng.device)
    offsets = 1 + scores.topk(count, dim=0).indices
    return (torch.arange(size, device=rng.device) + offsets) % size


def restore_pixels(anchors: Tensor, views: Tensor, ratio: float, rng: Generator) -> Tensor:
    """Returns the views with random pixels set back to the anchor's (equations 3 to 5).

    Where the two frames differ, a mix equals the anchor at half of the pixels. Restoring each pixel
    with probability 2 * ratio - 1 raises that share to `ratio`.
    """
    keep = torch.rand(anchors.shape, generator=rng, device=rng.device) < 2 * ratio - 1
    # The same as torch.where(keep, anchors, views), which is five times slower on a CPU.
    return views ^ (views ^ anchors) * keep.view(torch.uint8)


AREA = (0.3, 1.0)
ASPECT = (0.7, 1.4)  # relative to the frame's
JITTER = 0.4
JITTER_PROBABILITY = 0.8


def flip(frames: Tensor, rng: Generator) -> Tensor:
    return torch.where(_uniform(frames, 0, 1, rng) < 0.5, frames.flip(-1), frames)


def crop(frames: Tensor, rng: Generator) -> Tensor:
    """A random rectangle, stretched to the whole frame. A side that is too long is cut to fit."""
    area = _uniform(frames, *AREA, rng)
    aspect = _uniform(frames, math.log(ASPECT[0]), math.log(ASPECT[1]), rng).exp()
    sides = torch.cat([area * aspect, area / aspect], 1).sqrt().clamp(max=1)
    centre = (1 - sides) * torch.cat([_uniform(frames, -1, 1, rng) for _ in "xy"], 1)
    transform = torch.cat([sides.flatten(1).diag_embed(), centre.flatten(2)], 2)
    grid = affine_grid(transform, list(frames.shape), align_corners=False)
    return grid_sample(frames, grid, padding_mode="border", align_corners=False)


def jitter(frames: Tensor, rng: Generator) -> Tensor:
    """Scale the brightness, and then the contrast about the mean. Values run from 0 to 255."""
    applied = _uniform(frames, 0, 1, rng) < JITTER_PROBABILITY
    brightness, contrast = (1 + applied * _uniform(frames, -JITTER, JITTER, rng) for _ in range(2))
    frames = (frames * brightness).clamp_(max=255)
    return torch.lerp(frames.mean((1, 2, 3), keepdim=True), frames, contrast).clamp_(0, 255)


def _uniform(frames: Tensor, low: float, high: float, rng: Generator) -> Tensor:
    draws = torch.empty(len(frames), 1, 1, 1, dtype=torch.float32, device=frames.device)
    return draws.uniform_(low, high, generator=rng)
