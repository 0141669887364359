"""C-SWM (Kipf et al., 2020), with each way of choosing negatives (Biza et al., section 3)."""

from typing import Any

import torch
from torch import Generator, Tensor

import contrastlab as cl


class CSWM(cl.WorldModelMethod):
    """Pulls predictions towards the next state's code, and pushes codes away from negatives."""

    samples_on_cpu = True

    def __init__(
        self,
        spec: cl.RunSpec,
        data: cl.Transitions,
        margin: float = 1.0,
        sigma: float = 0.5,
        **sizes: Any,
    ) -> None:
        super().__init__(spec, data, **sizes)
        self.margin, self.sigma = margin, sigma

    def loss(self, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        code, next_code, negative = self.codes(batch, rng)
        predicted = self.predict(code, self.data.actions(batch))
        return self.terms(code, predicted, next_code, negative)

    def codes(self, batch: cl.Index, rng: Generator) -> tuple[Tensor, ...]:
        """Returns the codes of the states, of their next states, and of their negatives.

        The baseline's negatives are other states of the batch, and so need no forward pass.
        """
        code, next_code = self.encode(batch, batch.following())
        others = cl.to_device(derangement(len(code), rng), code.device)
        return code, next_code, code.index_select(0, others)

    def terms(
        self, code: Tensor, predicted: Tensor, next_code: Tensor, negative: Tensor
    ) -> dict[str, Tensor]:
        """Returns the two terms of equation 3. `negative` may have several along a first axis."""
        return {
            "positive": self.energy(predicted, next_code).mean(),
            "negative": (self.margin - self.energy(negative, code)).relu().mean(),
        }

    def energy(self, a: Tensor, b: Tensor) -> Tensor:
        """Returns H of equation 4: (...), for codes (..., slots, slot size)."""
        return (a - b).square().sum(-1).mean(-1) / (2 * self.sigma**2)


def derangement(rows: int, rng: Generator) -> Tensor:
    """Returns a random permutation with no fixed point, unless the size is 1."""
    order = torch.randperm(rows, generator=rng, device=rng.device)
    return torch.empty_like(order).scatter_(0, order, order.roll(1))


class Sampled(CSWM):
    """Negatives come from anywhere in the data."""

    def sample_negatives(self, batch: cl.Index, rng: Generator) -> cl.Index:
        raise NotImplementedError

    def codes(self, batch: cl.Index, rng: Generator) -> tuple[Tensor, ...]:
        return self.encode(batch, batch.following(), self.sample_negatives(batch, rng))


class TimeAligned(Sampled):
    """C-SWM-TA."""

    def sample_negatives(self, batch: cl.Index, rng: Generator) -> cl.Index:
        return cl.time_aligned(batch, self.data.shape, rng)


class Episodic(Sampled):
    """C-SWM-ER."""

    def __init__(
        self, spec: cl.RunSpec, data: cl.Transitions, beta: float = 0.5, **options: Any
    ) -> None:
        super().__init__(spec, data, **options)
        self.beta = beta

    def sample_negatives(self, batch: cl.Index, rng: Generator) -> cl.Index:
        return cl.episodic(batch, self.data.shape, rng, self.beta)


class ManyNegatives(Sampled):
    """Every state is contrasted with the same set of negatives (appendix B)."""

    def __init__(
        self, spec: cl.RunSpec, data: cl.Transitions, negatives: int, **options: Any
    ) -> None:
        super().__init__(spec, data, **options)
        self.negatives = negatives

    def sample_negatives(self, batch: cl.Index, rng: Generator) -> cl.Index:
        episodes, steps = self.data.shape
        rows = torch.randint(episodes * steps, (self.negatives, 1), generator=rng)
        return cl.Index.of_rows(rows, steps)


class SRN(CSWM):
    """The Set Refiner Network (Huang et al., 2020)."""

    def __init__(
        self,
        spec: cl.RunSpec,
        data: cl.Transitions,
        summary_size: int = 100,
        steps: int = 5,
        rate: float = 0.1,
        momentum: float = 0.5,
        **options: Any,
    ) -> None:
        refiner = {"summary_size": summary_size, "steps": steps, "rate": rate, "momentum": momentum}
        super().__init__(spec, data, refiner=refiner, **options)


class NoEdges(CSWM):
    """An ablation of Kipf et al.: slots do not interact."""

    def __init__(self, spec: cl.RunSpec, data: cl.Transitions, **options: Any) -> None:
        super().__init__(spec, data, edges=False, **options)


class NoSlots(CSWM):
    """An ablation of Kipf et al.: one slot, as large as all of them."""

    def __init__(self, spec: cl.RunSpec, data: cl.Transitions, **options: Any) -> None:
        size = data.architecture.slots * data.architecture.slot_size
        super().__init__(spec, data, slots=1, slot_size=size, **options)
