"""What all methods share: their optimiser, and the hooks of a training step."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import RunSpec
from contrastlab.training.loop import Stage, Staged
from contrastlab.training.state import Learner, adam

Optimizers = Optimizer | tuple[Optimizer, LRScheduler]


class BaseMethod(Staged):
    """`__init__` builds the networks. Its arguments after `data` are the method's options."""

    updates: int | None = None
    """If set, it trains for so many steps, in place of `training.epochs`."""
    max_gradient_norm: float | None = None
    keeps_last_epoch: bool | None = None
    """By default it does if it has a schedule or `after_step`, as losses then compare no epochs."""
    native_frames = False
    """Whether it takes frames at the data's own size and colour."""
    _adam_epsilon = 1e-8

    def __init__(self, spec: RunSpec, data: Any) -> None:
        super().__init__()
        self.spec, self.data, self._logged = spec, data, dict[str, Tensor]()

    @abstractmethod
    def scored_model(self) -> Any:
        """Returns the network that is saved and scored."""

    def optimizer(self, steps: int) -> Optimizers:
        """Returns an optimiser, or one with a scheduler of `steps` updates."""
        return adam(self, self.spec.training.learning_rate, self._adam_epsilon)

    def after_step(self) -> None:
        """Runs after each update, without gradients."""

    def log(self, name: str, value: Tensor | float) -> None:
        """Adds a number to the curves, and not to the loss."""
        number = torch.as_tensor(value).detach()
        if number.numel() != 1 or not name.isidentifier():
            raise ContrastlabError(
                f"log takes a name of letters, digits and _, and one number: got {name!r} and a "
                f"tensor of shape {tuple(number.shape)}"
            )
        if self.training:
            self._logged[name] = number.reshape(()).to(torch.get_default_dtype(), copy=True)

    def _completed(
        self, stage: Stage, only: nn.Module | None = None, patience: float = math.inf
    ) -> Stage:
        """Gives a stage its optimiser and hooks. `only` is trained alone, with Adam."""
        epochs, rate = stage.epochs, self.spec.training.learning_rate
        # Through the class, as a user's __init__ may have given these names to other things.
        own: Any = type(self)
        made = adam(only, rate) if only else own.optimizer(self, epochs.max_epochs * epochs.steps)
        optimizer, scheduler = made if isinstance(made, tuple) else (made, None)
        if not (isinstance(optimizer, Optimizer) and isinstance(scheduler, LRScheduler | None)):
            raise ContrastlabError(
                "optimizer(steps) must return an optimiser, or it and a scheduler"
            )
        if (keeps_last := self.keeps_last_epoch) is None:
            keeps_last = bool(scheduler) or own.after_step is not BaseMethod.after_step
        learner = Learner(
            only or self, optimizer, scheduler, "min", patience, self.max_gradient_norm, keeps_last
        )
        rngs = [*epochs.rngs, *_global_generators(self.data.device, epochs.rngs[0].initial_seed())]
        after_step = self._then_logged(own.after_step)
        return replace(
            stage, learners=[learner], epochs=epochs._replace(rngs=rngs), after_step=after_step
        )

    def _then_logged(self, hook: Callable[[Any], None]) -> Callable[[], dict[str, Tensor]]:
        @torch.no_grad()
        def after_step() -> dict[str, Tensor]:
            hook(self)
            logged, self._logged = self._logged, {}
            return logged

        return after_step


def _global_generators(device: torch.device, seed: int) -> list[torch.Generator]:
    """Dropout and the like draw from these, so checkpoints store them."""
    if device.type != "cuda":
        return [torch.default_generator]
    on_gpu = torch.cuda.default_generators[device.index]
    return [torch.default_generator, on_gpu.manual_seed(seed + 1)]
