"""AMDIM's augmentations, for grey frames. Each frame of a batch gets draws of its own."""

import math

import torch
from torch import Generator, Tensor
from torch.nn.functional import affine_grid, grid_sample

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
