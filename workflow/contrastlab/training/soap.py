"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

BETAS = 0.9, 0.99
EPSILON = 1e-8
STEPS_PER_BASIS = 20
MAX_SIDE = 1024  # a longer side of a matrix is not rotated, as its eigenvectors cost seconds


class SOAP(torch.optim.Optimizer):
    """The optimiser of Vyas et al. (2024).

    A convolution counts as a matrix with a row per output. A vector gets plain Adam.
    """

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, {"lr": learning_rate})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        weights = [weight for weight in group["params"] if weight.grad is not None]
        gradients = [w.grad.flatten(1) if w.ndim > 1 else w.grad for w in weights]
        states = [self.state[weight] for weight in weights]
        if all(states):
            _descend(weights, gradients, states, group["lr"])
        # Only now: in a basis made from itself, most of a gradient is rounding error, which Adam
        # would scale up to a full step. So the first gradient only gives the first bases.
        for gradient, state in zip(gradients, states, strict=True):
            _update_bases(gradient, state)


def _descend(
    weights: list[Tensor], gradients: list[Tensor], states: list[dict[str, Any]], rate: float
) -> None:
    steps, bases, means, squares = (
        [state[key] for state in states] for key in ("step", "bases", "mean", "square")
    )

    # The mean is kept in the weight's own basis. The squares follow the eigenvalues' order.
    # On a GPU, each _foreach call is one kernel for all weights.
    rotated = list(map(_rotated, gradients, bases))
    torch._foreach_lerp_(means, gradients, 1 - BETAS[0])
    torch._foreach_lerp_(squares, torch._foreach_mul(rotated, rotated), 1 - BETAS[1])
    scales = torch._foreach_div(squares, [1 - BETAS[1] ** step for step in steps])
    torch._foreach_sqrt_(scales)
    torch._foreach_add_(scales, EPSILON)
    adam = torch._foreach_div(
        list(map(_rotated, means, bases)), [1 - BETAS[0] ** step for step in steps]
    )
    torch._foreach_div_(adam, scales)
    directions = [
        _rotated(one, {axis: basis.T for axis, basis in own.items()}).reshape(weight.shape)
        for one, own, weight in zip(adam, bases, weights, strict=True)
    ]
    torch._foreach_sub_(weights, directions, alpha=rate)


def _update_bases(gradient: Tensor, state: dict[str, Any]) -> None:
    if not state:
        sides = enumerate(gradient.shape if gradient.ndim == 2 else ())
        state["covariances"] = {
            axis: gradient.new_zeros(n, n) for axis, n in sides if n <= MAX_SIDE
        }
        state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))

    for axis, covariance in state["covariances"].items():
        rows = gradient.movedim(axis, 0)
        covariance.lerp_(rows @ rows.T, 1 - BETAS[1])
    if state["step"] % STEPS_PER_BASIS == 0:
        state["bases"] = {axis: _eigenvectors(one) for axis, one in state["covariances"].items()}
    state["step"] += 1


def _rotated(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    for axis, basis in bases.items():
        matrix = matrix @ basis if axis else basis.T @ matrix
    return matrix


def _eigenvectors(covariance: Tensor) -> Tensor:
    # Single precision can fail to converge. A NaN is left for the training loop to report.
    vectors: Tensor = torch.linalg.eigh(covariance.double().nan_to_num(0, 0, 0)).eigenvectors
    return vectors.to(covariance.dtype).contiguous()
