"""C-SWM (Kipf et al., 2020), with each way of choosing negatives (Biza et al., section 3)."""

from collections.abc import Iterator

from torch import Generator, Tensor

from contrastlab.jobs.specs import ContrastiveLossSpec, WorldModelSpec
from contrastlab.methods.cswm import negatives
from contrastlab.methods.cswm.negatives import Sampler
from contrastlab.methods.world_model import Transitions, WorldModelMethod
from contrastlab.training.batches import Index
from contrastlab.training.device import to_device
from contrastlab.training.loop import LossTerms, Stage
from contrastlab.training.plugins import load_function


def energy(a: Tensor, b: Tensor, sigma: float) -> Tensor:
    """Returns H of equation 4: (...), for codes (..., slots, slot size)."""
    return (a - b).square().sum(-1).mean(-1) / (2 * sigma**2)


def contrastive_terms(
    code: Tensor,
    predicted: Tensor,
    next_code: Tensor,
    negative: Tensor,
    contrast: ContrastiveLossSpec,
) -> LossTerms:
    """Returns the two terms of equation 3, each averaged over the batch.

    `negative` has one code per row, or n along a first axis: (n, batch or 1, slots, slot size).
    """
    return {
        "positive": energy(predicted, next_code, contrast.sigma).mean(),
        "negative": (contrast.margin - energy(negative, code, contrast.sigma)).relu().mean(),
    }


class CSWM(WorldModelMethod):
    """Pulls predictions towards the next state's code, and pushes codes away from negatives."""

    samples_on_cpu = True

    def __init__(self, spec: WorldModelSpec, data: Transitions) -> None:
        super().__init__(spec, data)
        assert spec.contrast is not None, "a whole method subclasses WorldModelMethod, not CSWM"
        self.contrast = spec.contrast

    def sample_negatives(self, batch: Index, rng: Generator) -> Index:
        """Returns a negative state for each state of the batch."""
        raise NotImplementedError

    def codes(self, batch: Index, rng: Generator) -> tuple[Tensor, ...]:
        """Returns the codes of the states, of their next states, and of their negatives."""
        return self.encode(batch, batch.following(), self.sample_negatives(batch, rng))

    def loss(self, batch: Index, rng: Generator) -> LossTerms:
        code, next_code, negative = self.codes(batch, rng)
        predicted = self.predict(code, self.data.actions(batch))
        return self.terms(code, predicted, next_code, negative)

    def terms(
        self, code: Tensor, predicted: Tensor, next_code: Tensor, negative: Tensor
    ) -> LossTerms:
        return contrastive_terms(code, predicted, next_code, negative, self.contrast)

    def stages(self, rng: Generator) -> Iterator[Stage]:
        yield self.stage("contrastive", self.model, self.loss, rng)


class BaselineCSWM(CSWM):
    """Negatives are other states of the batch, so they need no forward pass of their own."""

    def codes(self, batch: Index, rng: Generator) -> tuple[Tensor, ...]:
        code, next_code = self.encode(batch, batch.following())
        others = to_device(negatives.baseline(len(code), rng), code.device)
        return code, next_code, code.index_select(0, others)


class TimeAlignedCSWM(CSWM):
    """C-SWM-TA."""

    def sample_negatives(self, batch: Index, rng: Generator) -> Index:
        return negatives.time_aligned(batch, self.data.shape, rng)


class EpisodicCSWM(CSWM):
    """C-SWM-ER."""

    def sample_negatives(self, batch: Index, rng: Generator) -> Index:
        assert self.contrast.beta is not None
        return negatives.episodic(batch, self.data.shape, rng, self.contrast.beta)


class ManyNegativesCSWM(CSWM):
    """Every state is contrasted with the same set of negatives (appendix B)."""

    def codes(self, batch: Index, rng: Generator) -> tuple[Tensor, ...]:
        assert self.contrast.negatives is not None
        shared = negatives.many(self.contrast.negatives, self.data.shape, rng)
        code, next_code, negative = self.encode(batch, batch.following(), shared)
        return code, next_code, negative[:, None]


class CustomSamplerCSWM(CSWM):
    """Negatives come from the user's `sampler`, or from the function that the settings name."""

    def __init__(
        self, spec: WorldModelSpec, data: Transitions, sampler: Sampler | None = None
    ) -> None:
        super().__init__(spec, data)
        self.sampler = load_function(self.contrast.custom) if self.contrast.custom else sampler

    def sample_negatives(self, batch: Index, rng: Generator) -> Index:
        assert self.sampler is not None
        return negatives.call_checked(self.sampler, batch, self.data.shape, rng)
