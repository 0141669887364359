"""LeWM's loss (arXiv 2603.19312): predict the next code, and keep the codes Gaussian."""

from typing import Any

import torch
from torch import Generator, Tensor
from torch.nn.functional import mse_loss, normalize

import contrastlab as cl

KNOTS, LAST_KNOT = 17, 3


class LeWM(cl.NCE):
    def __init__(
        self,
        spec: cl.RunSpec,
        data: cl.Transitions,
        weight: float = 0.09,
        directions: int = 1024,
        **recipe: Any,
    ) -> None:
        super().__init__(spec, data, **recipe)
        self.weight, self.directions = weight, directions

    def loss(self, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        codes, _, predicted = self.clips(batch)
        drawn = torch.randn(codes[0, 0].numel(), self.directions, generator=rng)
        projections = codes.flatten(2) @ cl.to_device(normalize(drawn, dim=0), codes.device)
        return {
            "prediction": mse_loss(predicted, codes[1:]),
            "sigreg": self.weight * sigreg(projections),
        }


def sigreg(projections: Tensor) -> Tensor:
    """Returns the mean Epps-Pulley distance of (step, clip, direction) from N(0, 1), over clips."""
    knots = torch.linspace(0, LAST_KNOT, KNOTS, device=projections.device)
    gaussian, angles = (-knots.square() / 2).exp(), projections[..., None] * knots
    errors = (angles.cos().mean(1) - gaussian).square() + angles.sin().mean(1).square()
    return projections.shape[1] * 2 * torch.trapezoid(errors * gaussian, knots).mean()
