"""Runs a user's loss, miner, module or whole method, and checks what it returns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import torch
from torch import Generator, Tensor, nn

from contrastlab.config.custom import Plugin
from contrastlab.config.methods import WORLD_MODEL_METHODS, recipe_of
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import EncoderSpec, WorldModelSpec
from contrastlab.methods.base import Method
from contrastlab.methods.cswm.contrastive import CSWM
from contrastlab.methods.custom_modules import module_classes, require_defined
from contrastlab.methods.encoder import EncoderMethod, Frames, encoder_method
from contrastlab.methods.files import require_loadable
from contrastlab.methods.infomax.losses import InfoMax
from contrastlab.methods.world_model import Transitions, WorldModelMethod
from contrastlab.training.batches import Index
from contrastlab.training.device import to_device
from contrastlab.training.loop import LossTerms, Stage
from contrastlab.training.plugins import UserCode, describe, unbound

CHECKED_ON_GPU = 3  # steps. Checking every one for NaN would make the GPU wait.


class CodeLoss(CSWM):
    function: Callable[..., Any]

    def terms(self, *codes: Tensor) -> LossTerms:
        return _named(self.function(*codes))


class ViewLoss(InfoMax):
    function: Callable[..., Any]

    def terms(self, anchors: Tensor, positive_views: Tensor) -> LossTerms:
        codes = self.encoder(torch.cat([anchors, *positive_views])).unflatten(0, (-1, len(anchors)))
        return _named(self.function(codes[0], codes[1:]))


class MinedNegatives(CSWM):
    function: Callable[..., Any]
    samples_on_cpu = False

    def codes(self, batch: Index, rng: Generator) -> tuple[Tensor, ...]:
        code, next_code = self.encode(batch, batch.following())
        states = Index(batch.episode.clone(), batch.step.clone())
        rows, count = self.function(code.detach().clone(), states, rng), len(code)
        shaped = isinstance(rows, Tensor) and rows.ndim in (1, 2) and len(rows) == count
        if not (shaped and rows.dtype == torch.int64 and rows.numel()):
            raise ContrastlabError(
                f"a miner must return rows of the batch, as an int64 tensor of shape ({count},) "
                f"or ({count}, negatives), and this returned {describe(rows)}"
            )
        if not 0 <= rows.min() <= rows.max() < count:
            raise ContrastlabError(f"a miner must return rows from 0 to {count - 1}")
        chosen = to_device(rows.reshape(count, -1).T.flatten(), code.device)
        return code, next_code, code.index_select(0, chosen).unflatten(0, (-1, count))


def _named(result: Any) -> LossTerms:
    return result if isinstance(result, dict) else {"loss": result}


class Custom(Method):
    """Wraps a method that has a user's code in it, so that errors name the user's file."""

    def __init__(
        self,
        plugin: Plugin,
        base: Any,
        mixin: type | None,
        spec: Any,
        data: Any,
        given: Callable[..., Any] | None,
    ) -> None:
        """`mixin` is the class through which `base` calls a loss or a miner."""
        super().__init__()
        self.code = UserCode.load(plugin.function) if plugin.function else UserCode.of(given)  # type: ignore[arg-type]
        self._names, self._steps, self._is_whole = list[str](), 0, plugin.base is None
        self._is_encoder, defined = isinstance(spec, EncoderSpec), set(module_classes())
        with self.code.running():
            self.method = _built(plugin.kind, base, mixin, self.code.call, spec, data)
            model = self.encoder if self._is_encoder else self.model
            require_loadable(model)
            if plugin.function:  # the job that scores the model only runs the file
                require_defined(model.custom_classes.values(), defined)

    @property
    def model(self) -> Any:
        return self.method.model

    @property
    def encoder(self) -> Any:
        return self.method.encoder

    def stages(self, rng: Generator) -> Iterator[Stage]:
        # Dropout and the like draw from PyTorch's global generators, so checkpoints store those.
        global_rngs, device = [torch.default_generator], self.method.data.device
        if device.type == "cuda":
            global_rngs.append(torch.cuda.default_generators[device.index])
            global_rngs[1].manual_seed(rng.initial_seed() + 1)
        for stage in self.method.stages(rng):
            self._names = []
            yield replace(
                stage,
                loss=partial(self._checked_loss, stage.loss),
                epochs=stage.epochs._replace(rngs=[*stage.epochs.rngs, *global_rngs]),
                validate=stage.validate and self.code.running()(stage.validate),
            )

    def _checked_loss(self, loss: Callable[[Tensor], Any], rows: Tensor) -> LossTerms:
        self._steps += 1
        with self.code.running():
            terms: LossTerms = loss(rows)
            self._check_terms(terms)
            if self._steps == 2 and self._is_whole:  # the first step has left its gradients
                self._require_gradients()
        return terms

    def _require_gradients(self) -> None:
        """Raises if the loss ignores a network that will be scored."""
        if self._is_encoder:
            networks = {"encoder": self.encoder}
        else:
            networks = {"encoder": self.model.extractor, "transition": self.model.transition}
        for name, network in networks.items():
            weights = [weight for weight in network.parameters() if weight.requires_grad]
            if weights and all(weight.grad is None for weight in weights):
                raise ContrastlabError(
                    f"the loss does not train the {name} that is saved and scored. To use a "
                    f"network of your own, call self.set_{name}(Class) in __init__"
                )

    def _check_terms(self, terms: Any) -> None:
        if not (isinstance(terms, dict) and terms):
            raise ContrastlabError(
                f'the loss must be a dict of named terms, such as {{"loss": value}}, and is '
                f"{describe(terms)}"
            )
        self._names = self._names or list(terms)
        if list(terms) != self._names:
            raise ContrastlabError(f"the loss must have the same terms at each step: {self._names}")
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
            readable = term.is_cpu or (term.is_cuda and self._steps <= CHECKED_ON_GPU)
            if readable and not term.isfinite():
                raise ContrastlabError(
                    f"expected a finite loss, and {name} is {term.item()} at step {self._steps}. "
                    "A square root or logarithm of 0 can cause that, through its gradient too, "
                    "and so can a high learning rate"
                )
        if not any(term.requires_grad for term in terms.values()):
            raise ContrastlabError("the loss has no gradient: it must depend on the codes")


def _built(
    kind: str, base: Any, mixin: type | None, code: Callable[..., Any], spec: Any, data: Any
) -> Any:
    """Returns `base` with one part replaced by `code`, or `code` as a subclass of `base`."""
    if kind in ("encoder", "transition"):
        method = base(spec, data)
        getattr(method, f"set_{kind}")(code)
    elif mixin:
        if isinstance(module := unbound(code), nn.Module) and any(
            True for _ in module.parameters()
        ):
            raise ContrastlabError(
                f"the weights of a {kind} would not be trained: put them in a whole method"
            )
        method = type(base.__name__, (mixin, base), {"function": staticmethod(code)})(spec, data)
    elif not (isinstance(found := unbound(code), type) and issubclass(found, base)):
        raise ContrastlabError(f"expected a subclass of contrastlab.{base.__name__}")
    elif "loss" in getattr(found, "__abstractmethods__", ()):
        raise ContrastlabError("a method must define loss(self, batch, rng)")
    elif own := [n for n in ("encode", "predict") if getattr(found, n, 0) != getattr(base, n, 0)]:
        raise ContrastlabError(
            f"scoring would ignore your own `{own[0]}`: rename it, or pass your network to "
            "set_encoder or set_transition"
        )
    else:
        method = code(spec, data)
    return method


def custom_world_model(
    spec: WorldModelSpec, data: Transitions, code: Callable[..., Any] | None = None
) -> Custom:
    """`code` comes from Python. Otherwise it is loaded from the file that `spec` names."""
    assert spec.plugin is not None
    name = spec.plugin.base
    base = resolve_name(WORLD_MODEL_METHODS[name].code) if name else WorldModelMethod
    mixin = {"loss": CodeLoss, "miner": MinedNegatives}.get(spec.plugin.kind)
    return Custom(spec.plugin, base, mixin, spec, data, code)


def custom_encoder(
    spec: EncoderSpec, data: Frames, code: Callable[..., Any] | None = None
) -> Custom:
    """`code` comes from Python. Otherwise it is loaded from the file that `spec` names."""
    assert spec.recipe.plugin is not None
    name = spec.recipe.plugin.base
    base = encoder_method(recipe_of(name)) if name else EncoderMethod
    mixin = ViewLoss if spec.recipe.plugin.kind == "loss" else None
    return Custom(spec.recipe.plugin, base, mixin, spec, data, code)
