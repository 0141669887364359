"""The contrastive loss (Biza et al., equations 3 and 4)."""

from torch import Tensor


def energy(a: Tensor, b: Tensor, sigma: float) -> Tensor:
    """H of equation 4, for codes (batch, slots, slot size): (batch,)."""
    return (a - b).square().sum(2).mean(1) / (2 * sigma**2)


def contrastive_terms(
    code: Tensor,
    predicted: Tensor,
    following: Tensor,
    negative: Tensor,
    margin: float,
    sigma: float,
) -> dict[str, Tensor]:
    """The two terms of equation 3, each averaged over the batch."""
    return {
        "positive": energy(predicted, following, sigma).mean(),
        "negative": (margin - energy(negative, code, sigma)).relu().mean(),
    }
