"""The decoder's last convolution as a product of spectra, which takes a CPU half the time."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.fft import irfft2, rfft2

# At least the image and one side's padding: what then wraps around falls in the part cut off.
SIZE = (56, 56)
IMAGES_AT_ONCE = 16  # whose spectra then stay in the cache


def convolved(images: Tensor, layer: nn.ConvTranspose2d) -> Tensor:
    """Returns `layer(images)`, for stride 1 and padding that keeps the size."""
    result: Tensor = _Product.apply(images, layer.weight)
    return result + layer.get_parameter("bias")[:, None, None]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor) -> Tensor:
        ctx.side, ctx.kernel, ctx.weight = images.shape[2], weight.shape[2], _spectra(weight)
        ctx.parts = [_spectra(part) for part in images.split(IMAGES_AT_ONCE)]
        first = ctx.kernel // 2
        return torch.cat([_pixels(part @ ctx.weight, first, ctx.side) for part in ctx.parts])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        by_images, by_weight, back = [], torch.zeros_like(ctx.weight), ctx.weight.mH.contiguous()
        for part, given in zip(ctx.parts, gradient.split(IMAGES_AT_ONCE), strict=True):
            spectra = _spectra(nn.functional.pad(given, (ctx.kernel // 2, 0) * 2))
            by_images.append(_pixels(spectra @ back, 0, ctx.side))
            by_weight += part.mT @ spectra.conj_physical()
        return torch.cat(by_images), _pixels(by_weight.conj_physical(), 0, ctx.kernel)


def _spectra(images: Tensor) -> Tensor:
    """Returns an (a, b) matrix for each frequency of images (a, b, rows, columns)."""
    spectra: Tensor = rfft2(images, SIZE)
    return spectra.permute(2, 3, 0, 1).contiguous()


def _pixels(spectra: Tensor, first: int, side: int) -> Tensor:
    images: Tensor = irfft2(spectra.permute(2, 3, 0, 1), SIZE)
    return images[..., first : first + side, first : first + side]
