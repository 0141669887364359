"""The learning-rate schedule of our own recipes."""

import math

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

WARMUP_SHARE = 0.05


def warmup_cosine(optimizer: Optimizer, steps: int) -> LambdaLR:
    """Returns a schedule that warms up for 5% of the steps, and decays to zero along a cosine."""

    def rate(step: int) -> float:
        warmup = min((step + 1) / (WARMUP_SHARE * steps), 1)
        return warmup * (1 + math.cos(math.pi * step / steps)) / 2

    return LambdaLR(optimizer, rate)
