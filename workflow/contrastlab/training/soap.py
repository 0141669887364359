"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8}
ADAM |= {"weight_decay": 0, "amsgrad": False, "maximize": False}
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
    bases, means, squares = ([one[key] for one in states] for key in ("bases", "mean", "square"))
    rotated = [one.contiguous() for one in map(_rotated, gradients, bases)]
    changes = list(map(torch.zeros_like, rotated))
    steps = list(torch.zeros(len(states), device=weights[0].device))
    torch._foreach_add_(steps, [one["step"] - 1.0 for one in states])  # one kernel on a GPU
    adam(changes, rotated, means, squares, [], steps, lr=rate, fused=True, **ADAM)
    changes = list(map(Tensor.reshape_as, map(_rotated_back, changes, bases), weights))
    torch._foreach_add_(weights, changes)


def _update_bases(gradient: Tensor, state: dict[str, Any]) -> None:
    if not state:
        sides = enumerate(gradient.shape if gradient.ndim == 2 else ())
        state["covariances"] = {
            axis: gradient.new_zeros(n, n) for axis, n in sides if n <= MAX_SIDE
        }
        mean, square = (gradient.new_zeros(gradient.shape) for _ in range(2))
        state.update(step=0, bases={}, mean=mean, square=square)
    for axis, covariance in state["covariances"].items():
        rows = gradient.movedim(axis, 0)
        covariance.addmm_(rows, rows.T, beta=ADAM["beta2"], alpha=1 - ADAM["beta2"])
    if state["step"] % STEPS_PER_BASIS == 0:
        # The mean moves to the new bases. The squares only follow the eigenvalues' order.
        mean = _rotated_back(state["mean"], state["bases"])
        state["bases"] = {axis: _eigenvectors(one) for axis, one in state["covariances"].items()}
        state["mean"] = _rotated(mean, state["bases"])
    state["step"] += 1


def _rotated_back(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    return _rotated(matrix, {axis: basis.T for axis, basis in bases.items()})


def _rotated(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    for axis, basis in bases.items():
        matrix = matrix @ basis if axis else basis.T @ matrix
    return matrix


def _eigenvectors(covariance: Tensor) -> Tensor:
    # Single precision can fail to converge. A NaN is left for the training loop to report.
    vectors: Tensor = torch.linalg.eigh(covariance.double().nan_to_num(0, 0, 0)).eigenvectors
    return vectors.to(covariance.dtype).contiguous()
