"""The contrastive loss (Biza et al., equations 3 and 4)."""

from torch import Tensor


def energy(a: Tensor, b: Tensor, sigma: float) -> Tensor:
    """H of equation 4, for codes (..., slots, slot size): (...)."""
    return (a - b).square().sum(-1).mean(-1) / (2 * sigma**2)


def contrastive_terms(
    code: Tensor,
    predicted: Tensor,
    following: Tensor,
    negative: Tensor,
    margin: float,
    sigma: float,
) -> dict[str, Tensor]:
    """The two terms of equation 3, each averaged over the batch.

    `negative` has one code per row or, as (n, 1, slots, slot size), n that all rows share.
    """
    return {
        "positive": energy(predicted, following, sigma).mean(),
        "negative": (margin - energy(negative, code, sigma)).relu().mean(),
    }
