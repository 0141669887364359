"""ST-DIM, AMDIM and BVS-DIM: one loss (Mengistu et al., equation 6), and each method's views.

Equations 7 and 8 as printed take raw frames as negatives, and diverge: any mixed image can be
scored above any raw one. Here the negatives are the other anchors' views.

Frames are uint8, as (batch, 1, height, width). Views are stacked along a new first axis.
"""

import math
from abc import abstractmethod

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import affine_grid, grid_sample

import contrastlab as cl

Views = tuple[Tensor, Tensor]

# AMDIM's augmentations.
AREA = (0.3, 1.0)
ASPECT = (0.7, 1.4)  # relative to the frame's
JITTER = 0.4
JITTER_PROBABILITY = 0.8


class InfoMax(cl.EncoderMethod):
    """InfoNCE between an anchor's features and the local features of its views."""

    def __init__(self, spec: cl.RunSpec, data: cl.Frames, local_local: bool = True) -> None:
        super().__init__(spec, data)
        size = self.encoder.local_size
        self.global_head = nn.Linear(self.encoder.features, size)
        self.local_head = nn.Linear(size, size) if local_local else None

    @abstractmethod
    def make_views(self, batch: cl.FrameBatch, rng: Generator) -> Views:
        """Returns the anchors (batch, 1, 210, 160), and their views (views, batch, 1, 210, 160)."""

    def loss(self, batch: cl.FrameBatch, rng: Generator) -> dict[str, Tensor]:
        return self.terms(*self.make_views(batch, rng))

    def terms(self, anchors: Tensor, positive_views: Tensor) -> dict[str, Tensor]:
        """Returns the global-local (GL) term and, if there is a local head, the local-local one."""
        # One forward pass, so that the fast path computes patches shared with anchors only once.
        both = self.encoder.local(torch.cat([anchors, *positive_views]))
        maps, keys = both.split([len(anchors), len(both) - len(anchors)])
        # (views, positions, batch, local size)
        keys = by_position(keys).unflatten(1, positive_views.shape[:2]).transpose(0, 1)
        terms = {"global_local": cl.info_nce(self.global_head(self.encoder.upper(maps)), keys)}
        if self.local_head:
            terms["local_local"] = cl.info_nce(self.local_head(by_position(maps)), keys)
        return terms


def by_position(maps: Tensor) -> Tensor:
    """(batch, size, rows, columns) -> (positions, batch, size)"""
    return maps.flatten(2).permute(2, 0, 1)


class STDIM(InfoMax):
    """ST-DIM (C): the view is the previous frame."""

    context = (1, 0)

    def make_views(self, batch: cl.FrameBatch, rng: Generator) -> Views:
        return batch.frames(), batch.frames(-1)[None]


class RandomPairSTDIM(InfoMax):
    """ST-DIM (R): the view is another frame of the batch."""

    def make_views(self, batch: cl.FrameBatch, rng: Generator) -> Views:
        anchors = batch.frames()
        return anchors, anchors[other_rows(len(anchors), 1, rng)]


class AMDIM(InfoMax):
    """The anchor is randomly flipped. Its two views are random crops of it, with jitter."""

    def make_views(self, batch: cl.FrameBatch, rng: Generator) -> Views:
        anchors = flip(batch.frames(), rng)
        augmented = [jitter(crop(anchors.float(), rng), rng) for _ in range(2)]
        return anchors, torch.stack(augmented).round_().to(torch.uint8)


class ConsecutiveBVSDIM(InfoMax):
    """The anchor is mixed with the previous and the next frame (equations 1 and 2)."""

    context = (1, 1)

    def __init__(self, spec: cl.RunSpec, data: cl.Frames, local_local: bool = False) -> None:
        super().__init__(spec, data, local_local)

    def make_views(self, batch: cl.FrameBatch, rng: Generator) -> Views:
        anchors = batch.frames()
        return anchors, mix(anchors, batch.frames(-1), batch.frames(1))


class BVSDIM(InfoMax):
    """The anchor is mixed with two other frames of the batch (equations 1 to 5)."""

    def __init__(
        self, spec: cl.RunSpec, data: cl.Frames, ratio: float = 0.8, local_local: bool = True
    ) -> None:
        super().__init__(spec, data, local_local)
        self.ratio = ratio

    def partners(self, anchors: Tensor, rng: Generator) -> Tensor:
        """Returns the two frames to mix each anchor with: (2, batch, 1, 210, 160)."""
        return anchors[other_rows(len(anchors), 2, rng)]

    def make_views(self, batch: cl.FrameBatch, rng: Generator) -> Views:
        anchors = batch.frames()
        mixed = mix(anchors, *self.partners(anchors, rng))
        return anchors, restore_pixels(anchors, mixed, self.ratio, rng)


class NoiseBVSDIM(BVSDIM):
    """BVS-DIM-N: the anchor is mixed with uniform noise."""

    def partners(self, anchors: Tensor, rng: Generator) -> Tensor:
        return anchors.new_empty(2, *anchors.shape).random_(256, generator=rng)


def mix(anchors: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Returns the minimum with `first` and the maximum with `second` (equations 1, 2)."""
    return torch.stack([torch.minimum(anchors, first), torch.maximum(anchors, second)])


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
