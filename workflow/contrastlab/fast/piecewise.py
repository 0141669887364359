"""The decoder's convolutions as a table, for a model with one slot.

Each cell of the slot's map is then one number. What it adds to the 13x13 pixels around it is
piecewise linear in that number, with a kink wherever one of the cell's ReLUs switches.
"""

from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contrastlab.fast.batch_norm import track
from contrastlab.fast.distinct import Array, compiled


def decoded(maps: Tensor, layers: nn.Sequential) -> Tensor:
    """Returns `layers(maps)`, for maps (batch, 1, rows, columns) and the layers of a Decoder."""
    first, norm, _, last = layers
    assert isinstance(first, nn.ConvTranspose2d)
    assert isinstance(norm, nn.BatchNorm2d)
    assert isinstance(last, nn.ConvTranspose2d)
    assert last.kernel_size[0] % 2, "the compiled loops need an equal margin on both sides"
    cell, cells = first.stride[0], maps[:, 0].contiguous()
    slope, intercept = _relu_inputs(cells, first, norm)
    kinks, order = (-intercept / slope).detach().sort()

    # A ReLU with a negative slope starts on, and its kink takes its share away again.
    falls, patterns = slope.detach().signbit(), _patterns(last.weight, cell)
    lines = torch.stack([slope, intercept], 1)
    start = torch.tensordot(lines[falls].T, patterns[falls], 1)
    changes = torch.where(falls[:, None], -lines, lines)[order, :, None] * patterns[order, None]
    table = torch.cat([start[None], changes]).cumsum(0)

    side, pieces = last.kernel_size[0] + cell - 1, torch.bucketize(cells.detach(), kinks)
    table = table.view(len(table), 2, side, side, -1)
    result: Tensor = _Overlaid.apply(cells, table, last.bias, pieces.numpy(), cell)
    return result


def _relu_inputs(
    cells: Tensor, layer: nn.ConvTranspose2d, norm: nn.BatchNorm2d
) -> tuple[Tensor, Tensor]:
    """Returns the slope and intercept of each, by pixel of a cell and then by channel."""
    weight, bias = layer.weight[0].flatten(1).T, layer.get_parameter("bias")
    mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    if norm.training:
        spread, centre = torch.var_mean(cells, correction=0)
        mean = weight.mean(0) * centre + bias
        variance = weight.square().mean(0) * spread + weight.var(0, correction=0) * centre.square()
        track(norm, mean, variance, cells.numel() * len(weight))
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return (weight * scale).flatten(), ((bias - mean) * scale + norm.bias).repeat(len(weight))


def _patterns(weight: Tensor, cell: int) -> Tensor:
    """Returns what each ReLU paints around its cell, flattened from (rows, columns, colours)."""
    kernels, rest = weight.permute(0, 2, 3, 1), cell - 1
    places = product(range(cell), repeat=2)
    shifted = [nn.functional.pad(kernels, (0, 0, x, rest - x, y, rest - y)) for y, x in places]
    return torch.cat(shifted).flatten(1)


class _Overlaid(torch.autograd.Function):
    """Adds up the cells' patches, each from the slopes and intercepts of its piece."""

    @staticmethod
    def forward(
        ctx: Any, cells: Tensor, table: Tensor, bias: Tensor, pieces: Array, cell: int
    ) -> Tensor:
        kept = ctx.kept = cells.detach().numpy(), pieces, table.detach().flatten(3).numpy(), cell
        images = cells.new_empty(len(cells), len(bias), *(cell * n for n in cells.shape[1:]))
        _paint(*kept, bias.detach().numpy(), images.numpy())
        return images

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        cells, pieces, table, cell = ctx.kept
        by_cells, by_table = np.empty_like(cells), np.zeros_like(table)
        _collect(cells, pieces, table, cell, gradient.contiguous().numpy(), by_cells, by_table)
        by_pieces = torch.from_numpy(by_table).view(*table.shape[:3], table.shape[2], -1)
        return torch.from_numpy(by_cells), by_pieces, gradient.sum((0, 2, 3)), None, None


@compiled
def _paint(
    cells: Array, pieces: Array, table: Array, cell: int, bias: Array, images: Array
) -> None:
    (_, colours, height, width), margin = images.shape, (table.shape[2] - cell) // 2
    canvas = np.empty((height + 2 * margin, (width + 2 * margin) * colours), images.dtype)
    for image in range(len(images)):
        canvas[:] = 0
        for row, column in np.ndindex(cells.shape[1:]):
            value, piece = cells[image, row, column], table[pieces[image, row, column]]
            for y in range(table.shape[2]):
                line = canvas[row * cell + y, column * cell * colours :]
                for x in range(table.shape[3]):
                    line[x] += value * piece[0, y, x] + piece[1, y, x]
        for colour, y in np.ndindex(colours, height):
            line = canvas[margin + y, margin * colours + colour :]
            for x in range(width):
                images[image, colour, y, x] = line[x * colours] + bias[colour]


@compiled
def _collect(
    cells: Array,
    pieces: Array,
    table: Array,
    cell: int,
    gradient: Array,
    by_cells: Array,
    by_table: Array,
) -> None:
    (_, colours, height, width), margin = gradient.shape, (table.shape[2] - cell) // 2
    canvas = np.zeros((height + 2 * margin, (width + 2 * margin) * colours), gradient.dtype)
    sums = np.empty(table.shape[3], gradient.dtype)
    for image in range(len(gradient)):
        for colour, y in np.ndindex(colours, height):
            line = canvas[margin + y, margin * colours + colour :]
            for x in range(width):
                line[x * colours] = gradient[image, colour, y, x]
        for row, column in np.ndindex(cells.shape[1:]):
            value, piece = cells[image, row, column], pieces[image, row, column]
            sums[:] = 0
            for y in range(table.shape[2]):
                line = canvas[row * cell + y, column * cell * colours :]
                for x in range(table.shape[3]):
                    sums[x] += line[x] * table[piece, 0, y, x]
                    by_table[piece, 0, y, x] += line[x] * value
                    by_table[piece, 1, y, x] += line[x]
            by_cells[image, row, column] = sums.sum()
