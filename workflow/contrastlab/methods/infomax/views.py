"""View builders: what an anchor is contrasted with. This is all that the methods differ in.

Frames are uint8, as (batch, 1, height, width). Each builder returns the anchors and their
(views, batch, 1, height, width) views.
"""

import math
from collections.abc import Callable
from pkgutil import resolve_name

import torch
from torch import Generator, Tensor
from torch.nn.functional import affine_grid, grid_sample

from contrastlab.config.methods import Recipe
from contrastlab.errors import ContrastlabError
from contrastlab.training.device import to_device

Views = tuple[Tensor, Tensor]
Builder = Callable[[Tensor, Generator], Tensor]
"""The user's: from anchors to their views."""

REACH = {"previous": (1, 0), "neighbours": (1, 1)}
"""The frames before and after an anchor that these kinds need. The others need no time order."""


def build_views(
    recipe: Recipe, frames: Tensor, rows: Tensor, rng: Generator, builder: Builder | None = None
) -> Views:
    """For the anchors `frames[rows]`, on the generator's device."""

    def at(offset: int) -> Tensor:
        return to_device(frames.index_select(0, rows + offset), rng.device)

    # Looked up by name, so that editing one kind of view renames only its own runs.
    build: Callable[..., Views] = resolve_name(f"{__name__}:{recipe.views}")
    if recipe.views in REACH:
        return build(at)
    if recipe.views == "own":
        return build(builder, at(0), rng)
    return build(at(0), rng) if recipe.ratio is None else build(at(0), recipe.ratio, rng)


def previous(frames_at: Callable[[int], Tensor]) -> Views:
    """ST-DIM (C): the frame before."""
    return frames_at(0), frames_at(-1)[None]


def neighbours(frames_at: Callable[[int], Tensor]) -> Views:
    """BVS-DIM on consecutive frames: mixed with the frames before and after."""
    return mixed(frames_at(0), frames_at(-1), frames_at(1))


def mixed(anchors: Tensor, first: Tensor, second: Tensor) -> Views:
    """Equations 1 and 2."""
    return anchors, torch.stack([torch.minimum(anchors, first), torch.maximum(anchors, second)])


def member(anchors: Tensor, rng: Generator) -> Views:
    """ST-DIM (R): another member of the batch."""
    return anchors, anchors[others(len(anchors), 1, rng)]


def balanced(anchors: Tensor, ratio: float, rng: Generator) -> Views:
    """BVS-DIM: mixed with two other members of the batch (equations 1 to 5)."""
    first, second = anchors[others(len(anchors), 2, rng)]
    return _restored(mixed(anchors, first, second), ratio, rng)


def noise(anchors: Tensor, ratio: float, rng: Generator) -> Views:
    """BVS-DIM-N: the same, with uniform noise for the other frames."""
    first, second = anchors.new_empty(2, *anchors.shape).random_(256, generator=rng)
    return _restored(mixed(anchors, first, second), ratio, rng)


def augmented(anchors: Tensor, rng: Generator) -> Views:
    """AMDIM: an anchor shares its flip with two views, each cropped and jittered by itself."""
    anchors = flip(anchors, rng)
    views = [jitter(crop(anchors.float(), rng), rng) for _ in range(2)]
    return anchors, torch.stack(views).round_().to(torch.uint8)


def own(builder: Builder, anchors: Tensor, rng: Generator) -> Views:
    """The user's. It gets a copy of the anchors, and may give one view or several."""
    views: object = builder(anchors.clone(), rng)
    shaped = isinstance(views, Tensor) and views.ndim <= 5 and views.shape[-4:] == anchors.shape
    if not (isinstance(views, Tensor) and shaped and views.dtype == torch.uint8 and len(views)):
        raise ContrastlabError(
            f"a view builder must return a uint8 tensor like the anchors, {tuple(anchors.shape)}, "
            "or a stack of such"
        )
    return anchors, views.reshape(-1, *anchors.shape).contiguous()


def others(size: int, count: int, rng: Generator) -> Tensor:
    """(count, size) For each member of a batch, `count` distinct other members."""
    lots = torch.rand(size - 1, size, generator=rng, device=rng.device)
    offsets = 1 + lots.topk(count, dim=0).indices
    return (torch.arange(size, device=rng.device) + offsets) % size


def _restored(mixture: Views, ratio: float, rng: Generator) -> Views:
    """Mixing keeps half of the pixels that differ, so restoring 2r - 1 of all keeps r of them."""
    anchors, views = mixture
    keep = torch.rand(anchors.shape, generator=rng, device=rng.device) < 2 * ratio - 1
    # As torch.where(keep, anchors, views), which is five times slower on a CPU.
    return anchors, views ^ (views ^ anchors) * keep.view(torch.uint8)


AREA = (0.3, 1.0)
ASPECT = (0.7, 1.4)  # relative to the frame's
JITTER = 0.4
JITTER_CHANCE = 0.8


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
    applied = _uniform(frames, 0, 1, rng) < JITTER_CHANCE
    brightness, contrast = (1 + applied * _uniform(frames, -JITTER, JITTER, rng) for _ in range(2))
    frames = (frames * brightness).clamp_(max=255)
    return torch.lerp(frames.mean((1, 2, 3), keepdim=True), frames, contrast).clamp_(0, 255)


def _uniform(frames: Tensor, low: float, high: float, rng: Generator) -> Tensor:
    draws = torch.empty(len(frames), 1, 1, 1, dtype=torch.float32, device=frames.device)
    return draws.uniform_(low, high, generator=rng)
