"""Puts a user's code in the place of one part of a built-in method, and checks what it returns."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Generator, Tensor, nn

from contrastlab.config.methods import Method
from contrastlab.errors import ContrastlabError
from contrastlab.interface.encoders import EncoderMethod, FrameBatch
from contrastlab.training.batches import Index
from contrastlab.training.device import to_device
from contrastlab.training.loop import LossTerms
from contrastlab.training.plugins import describe, unbound

Code = Callable[..., Any]


def with_own_part(base: Any, method: Method, code: Code, *arguments: Any) -> Any:
    """Returns `base(*arguments)` with the method's options, and `code` as its part."""
    if method.part in ("encoder", "transition"):
        built = base(*arguments, **method.options)
        features = getattr(built.scored_model(), "features", None)
        getattr(built, f"set_{method.part}")(code)
        if features == getattr(built.scored_model(), "features", None):
            return built
        bases: tuple[type, ...] = base, EncoderFirst  # as its heads have the wrong size
    elif isinstance(module := unbound(code), nn.Module) and [*module.parameters()]:
        raise ContrastlabError(
            f"the weights of a {method.part} would not be trained: put them in a whole method"
        )
    else:
        bases = MIXINS[str(method.part), method.predicts], base
    changed = type(base.__name__, bases, {"function": staticmethod(code)})
    return changed(*arguments, **method.options)


class EncoderFirst(EncoderMethod):
    function: Code

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.set_encoder(self.function)


class Mixin:
    """Each overrides a method of methods/cswm.py or methods/infomax.py."""

    function: Code
    data: Any
    encode: Any
    encoder: Any


class CodeLoss(Mixin):
    def terms(self, *codes: Tensor) -> LossTerms:
        return _named(self.function(*codes))


class ViewLoss(Mixin):
    def terms(self, anchors: Tensor, views: Tensor) -> LossTerms:
        codes = self.encoder(torch.cat([anchors, *views])).unflatten(0, (-1, len(anchors)))
        return _named(self.function(codes[0], codes[1:]))


class Sampler(Mixin):
    def sample_negatives(self, batch: Index, rng: Generator) -> Index:
        given = self.function(Index(*map(torch.clone, batch)), self.data.shape, rng)
        wanted = (batch.step.shape, torch.int64, batch.step.device)
        found = given if isinstance(given, tuple) else ()
        if [isinstance(x, Tensor) and (x.shape, x.dtype, x.device) for x in found] != [wanted] * 2:
            raise ContrastlabError(
                "a sampler must return Index(episode, step): two int64 tensors, each of the "
                "batch's shape and on rng.device"
            )
        for name, values, end in zip(Index._fields, found, self.data.shape, strict=True):
            if not 0 <= values.min() <= values.max() < end:
                raise ContrastlabError(f"the sampler's {name} must lie from 0 to {end - 1}")
        return Index(*found)


class Miner(Mixin):
    samples_on_cpu = False

    def codes(self, batch: Index, rng: Generator) -> tuple[Tensor, ...]:
        code, next_code = self.encode(batch, batch.following())
        states = Index(*map(torch.clone, batch))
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


class ViewBuilder(Mixin):
    def make_views(self, batch: FrameBatch, rng: Generator) -> tuple[Tensor, Tensor]:
        anchors = batch.frames()
        views = self.function(anchors.clone(), rng)
        shaped = isinstance(views, Tensor) and views.ndim <= 5 and views.shape[-4:] == anchors.shape
        if not (shaped and views.dtype == torch.uint8 and len(views)):
            raise ContrastlabError(
                "a view builder must return a uint8 tensor like the anchors, "
                f"{tuple(anchors.shape)}, or a stack of such tensors"
            )
        return anchors, views.reshape(-1, *anchors.shape).contiguous()


MIXINS = {
    ("loss", True): CodeLoss,
    ("sampler", True): Sampler,
    ("miner", True): Miner,
    ("loss", False): ViewLoss,
    ("views", False): ViewBuilder,
}
"""By the part, and by whether the method predicts."""


def _named(result: Any) -> LossTerms:
    return result if isinstance(result, dict) else {"loss": result}
