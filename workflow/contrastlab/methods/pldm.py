"""PLDM's loss (Sobal et al., 2025): predict the next code, and keep the codes varied and smooth."""

from typing import Any

import torch
from torch import Generator, Tensor
from torch.nn.functional import mse_loss

import contrastlab as cl


class PLDM(cl.InverseDynamics):
    def __init__(
        self,
        spec: cl.RunSpec,
        data: cl.Transitions,
        variance: float = 18,
        covariance: float = 12,
        time_variance: float = 0.7,
        smoothness: float = 0.2,
        inverse: float = 0,
        **recipe: Any,
    ) -> None:
        """The options are the weights of the terms."""
        super().__init__(spec, data, weight=inverse, **recipe)
        self.term_weights = variance, covariance, time_variance, smoothness

    def loss(self, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        codes, actions, predicted = self.clips(batch)
        flat = codes.flatten(2)
        centred, (_, clips, size) = flat - flat.mean(1, keepdim=True), flat.shape
        covariances = centred.mT @ centred / (clips - 1)
        variance, covariance, time_variance, smoothness = self.term_weights
        return {
            "prediction": mse_loss(predicted, codes[1:]),
            "variance": variance * too_alike(flat, 1),
            "covariance": covariance * covariances.triu(1).square().mean() * 2 * size / (size - 1),
            "time_variance": time_variance * too_alike(centred, 0),
            "smoothness": smoothness * mse_loss(flat[:-1], flat[1:]),
            "inverse": self.inverse_term(codes, actions),
        }


def too_alike(codes: Tensor, axis: int) -> Tensor:
    """Returns by how much the deviations along an axis fall short of 1, on average."""
    return torch.relu(1 - (codes.var(axis) + 1e-4).sqrt()).mean()
