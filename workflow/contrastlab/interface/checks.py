"""Catches the mistakes of a user's method as it is built and trained, and names their file."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from torch import Generator, Tensor

from contrastlab.errors import ContrastlabError
from contrastlab.interface.method import BaseMethod
from contrastlab.training.loop import LossTerms, Stage, Staged
from contrastlab.training.plugins import UserCode, describe

CHECKED_ON_GPU = 3  # steps. Checking every one for NaN would make the GPU wait.


def require_method_class(found: Any, base: type[BaseMethod]) -> None:
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ContrastlabError(f"expected a subclass of contrastlab.{base.__name__}")
    if "loss" in found.__abstractmethods__:
        raise ContrastlabError("a method must define loss(self, batch, rng)")
    for name in ("encode", "predict"):
        if getattr(found, name, None) != getattr(base, name, None):
            raise ContrastlabError(
                f"scoring would ignore your own `{name}`: rename it, or pass your network to "
                "set_encoder or set_transition"
            )


class Checked(Staged):
    """Trains as `method` does."""

    def __init__(self, method: BaseMethod, code: UserCode, is_whole: bool) -> None:
        super().__init__()
        self.method, self.code, self._is_whole = method, code, is_whole

    def scored_model(self) -> Any:
        return self.method.scored_model()

    def stages(self, rng: Generator) -> Iterator[Stage]:
        stages, guarded = self.method.stages(rng), self.code.running()
        while stage := guarded(next)(stages, None):
            yield replace(
                stage,
                loss=guarded(self._checked_loss(stage)),
                epochs=stage.epochs._replace(draw=guarded(stage.epochs.draw)),
                validate=stage.validate and guarded(stage.validate),
                after_step=guarded(stage.after_step),
            )

    def _checked_loss(self, stage: Stage) -> Callable[[Tensor], LossTerms]:
        steps, names = 0, list[str]()

        def loss(rows: Tensor) -> LossTerms:
            nonlocal steps, names
            steps, terms = steps + 1, stage.loss(rows)
            _check_terms(terms, steps)
            if list(terms) != (names := names or list(terms)):
                raise ContrastlabError(f"the loss must have the same terms at each step: {names}")
            if steps == 2 and self._is_whole:  # the first step has left its gradients
                self._require_training(stage)
            return terms

        return loss

    def _require_training(self, stage: Stage) -> None:
        """Raises if the loss or the optimiser ignores a network that will be scored."""
        model, [learner] = self.scored_model(), stage.learners
        networks = {"encoder": getattr(model, "extractor", model)}
        networks |= {"transition": model.transition} if hasattr(model, "transition") else {}
        stepped = {weight for group in learner.optimizer.param_groups for weight in group["params"]}
        for name, network in networks.items():
            weights = [weight for weight in network.parameters() if weight.requires_grad]
            if not weights or network not in learner.module.modules():
                continue
            if all(weight.grad is None for weight in weights):
                raise ContrastlabError(
                    f"the loss does not train the {name} that is saved and scored. To use a "
                    f"network of your own, call self.set_{name}(Class) in __init__"
                )
            if stepped.isdisjoint(weights):
                raise ContrastlabError(f"the optimiser has none of the {name}'s weights")


def _check_terms(terms: Any, step: int) -> None:
    if not (isinstance(terms, dict) and terms):
        raise ContrastlabError(
            f'the loss must be a dict of named terms, such as {{"loss": value}}, and is '
            f"{describe(terms)}"
        )
    for name, term in terms.items():
        if not (isinstance(name, str) and name.isidentifier()) or name.startswith("validation"):
            raise ContrastlabError(
                f"{name!r} cannot name a term of the loss: use letters, digits and _, and do "
                "not start with validation"
            )
        if not (isinstance(term, Tensor) and term.ndim == 0):
            raise ContrastlabError(
                f"the loss must be a scalar tensor, such as a mean over the batch, and "
                f"{name} is {describe(term)}"
            )
        readable = term.is_cpu or (term.is_cuda and step <= CHECKED_ON_GPU)
        if readable and not term.isfinite():
            raise ContrastlabError(
                f"expected a finite loss, and {name} is {term.item()} at step {step}. "
                "A square root or logarithm of 0 can cause that, through its gradient too, "
                "and so can a high learning rate"
            )
    if not any(term.requires_grad for term in terms.values()):
        raise ContrastlabError("the loss has no gradient: it must depend on the codes")
