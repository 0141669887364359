"""Lets evaluation use a model from elsewhere: a torch module, a function, or any object."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook

from contrastlab.errors import ContrastlabError
from contrastlab.training.batches import as_actions, check_actions
from contrastlab.training.device import CPU, as_floats
from contrastlab.training.plugins import describe


class OutsideModel:
    """Gives the model pixels as floats in [0, 1], on its device, and checks what it returns."""

    def __init__(
        self, model: Any, guard: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        """The model runs inside `guard`, which may add the user's file to an error."""
        self.model, self.guard, self._encode = model, guard, getattr(model, "encode", model)
        if not callable(self._encode) or isinstance(model, str):
            raise ContrastlabError(
                "expected a model with an encode method, a torch module or a function, and got "
                + describe(model)
            )
        # An object with `encode` and `predict` often holds its networks as attributes.
        parts = [model, getattr(model, "__self__", None), *getattr(model, "__dict__", {}).values()]
        self._modules = nn.ModuleList(part for part in parts if isinstance(part, nn.Module))
        tensors = chain(self._modules.parameters(), self._modules.buffers())
        first = next((tensor for tensor in tensors if tensor.is_floating_point()), torch.empty(0))
        self.device, self._dtype = first.device, first.dtype

    def encode(self, observations: Tensor) -> Tensor:
        with self._evaluating():
            codes = _as_tensor(
                self._encode(as_floats(observations.to(self.device)).to(self._dtype))
            )
            if not (
                isinstance(codes, Tensor) and codes.ndim > 1 and len(codes) == len(observations)
            ):
                raise ContrastlabError(
                    f"given pixels {tuple(observations.shape)}, the model must return a code for "
                    f"each, as ({len(observations)}, size), and it returned {describe(codes)}"
                )
            return _finite(codes, "codes")

    def predict(self, code: Tensor, action: Tensor) -> Tensor:
        check_actions(action, len(code))
        with self._evaluating():
            inputs = (
                code.to(self.device, self._dtype, copy=True),
                as_actions(action, self.device),
            )
            predicted = _as_tensor(self.model.predict(*inputs))
            if not (isinstance(predicted, Tensor) and predicted.shape == code.shape):
                raise ContrastlabError(
                    f"predict must return codes of the shape that it is given, "
                    f"{tuple(code.shape)}, and it returned {describe(predicted)}"
                )
            return _finite(predicted, "predictions")

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Turns off gradients, dropout and batch statistics, and afterwards restores the modes."""
        modes: dict[nn.Module, bool] = {}

        def set_eval(module: nn.Module, *_: object) -> None:
            if module not in modes:
                modes.update({one: one.training for one in module.modules() if one not in modes})
                module.eval()

        set_eval(self._modules)
        try:
            # The hook finds the modules that a function calls.
            with register_module_forward_pre_hook(set_eval), torch.no_grad(), self.guard():
                yield
        finally:
            for module, training in modes.items():
                module.training = training


def _as_tensor(result: Any) -> Any:
    return torch.tensor(result.copy()) if isinstance(result, np.ndarray) else result


def _finite(values: Tensor, what: str) -> Tensor:
    if not values.isfinite().all():
        raise ContrastlabError(f"the model gives {what} that are not finite")
    return values.detach().to(CPU, torch.get_default_dtype(), copy=True)  # it may be reused
