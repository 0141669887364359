"""Compares a fast path with the plain one, since an edit to a network reaches only the latter."""

from collections.abc import Callable
from copy import deepcopy
from typing import TypeVar

import torch
from torch import Tensor, nn

from contrastlab.progress import log

Module = TypeVar("Module", bound=nn.Module)

TOLERANCES = {"outputs": 1e-4, "gradients": 2e-3, "running statistics": 1e-4}  # relative
# Rounding can put a ReLU's input across zero, but hardly under each of several sets of weights.
TRIALS = 3


def fast_path_agrees(
    module: Module, plain: Callable[[Module], Tensor], fast: Callable[[Module], Tensor]
) -> bool:
    """Returns whether both compute the same on copies of `module`, and warns if they do not."""
    for trial in range(TRIALS):
        expected = _run(module, plain, trial)
        try:
            found = _run(module, fast, trial)
            wrong = [
                name
                for name, right in expected.items()
                if not (found[name] - right).norm() <= TOLERANCES[name] * right.norm()
            ]
        except Exception as error:  # it was written for other layers, and may fail in any way
            problem = f"it fails with {type(error).__name__}: {error}"
            break
        if not wrong:
            return True
        problem = f"it gives other {wrong[0]}"
    message = "the fast path does not fit this %s (%s), so the slower plain path is used"
    log.warning(message, type(module).__name__, problem)
    return False


def _run(module: Module, compute: Callable[[Module], Tensor], seed: int) -> dict[str, Tensor]:
    training = torch.is_grad_enabled()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        copy = deepcopy(module)
        with torch.no_grad():  # new biases are 0 and new gains 1, which would hide their use
            for parameter in copy.parameters():
                scale = 0.1 * parameter.shape[1:].numel() ** -0.5
                parameter.add_(torch.randn_like(parameter), alpha=scale)
        outputs = compute(copy).flatten()
        results = {"outputs": outputs.detach()}
        if training:
            weights = [parameter for parameter in copy.parameters() if parameter.requires_grad]
            direction = torch.randn_like(outputs)
            gradients = torch.autograd.grad(outputs, weights, direction, materialize_grads=True)
            results["gradients"] = torch.cat([gradient.flatten() for gradient in gradients])
    buffers = [buffer.flatten().float() for buffer in copy.buffers()]
    return results | {"running statistics": torch.cat([torch.zeros(1), *buffers])}
