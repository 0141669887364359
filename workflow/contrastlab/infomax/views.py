"""View builders: what an anchor is contrasted with. This is all that the methods differ in.

Frames are uint8, as (batch, 1, height, width). Each builder returns the anchors and their
(views, batch, 1, height, width) views.
"""

from collections.abc import Callable
from pkgutil import resolve_name

import torch
from torch import Generator, Tensor

from contrastlab.errors import ContrastlabError
from contrastlab.infomax.augment import crop, flip, jitter
from contrastlab.settings.bvsdim.methods import Recipe
from contrastlab.training.placement import sent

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
        return sent(frames.index_select(0, rows + offset), rng.device)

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
