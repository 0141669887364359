"""Makes features uncorrelated, and of a size that suits the benchmark's probe."""

import torch
from torch import Tensor

DEVIATION = 4
RIDGE = 1e-4  # of the mean variance, so that a direction without any is not blown up


def whitening(features: Tensor) -> tuple[Tensor, Tensor]:
    """Returns `mean` and `matrix`, such that `(features - mean) @ matrix.T` is white.

    Its columns are then uncorrelated, and have a standard deviation of 4.
    """
    exact = features.cpu().double()
    variances, directions = torch.linalg.eigh(exact.T.cov(correction=0).reshape(exact.shape[1], -1))
    scales = DEVIATION * (variances + RIDGE * variances.mean()).rsqrt().nan_to_num(0, 0)
    # Rotating back makes the result unique, whatever the eigenvectors' signs.
    return exact.mean(0).to(features), (directions * scales @ directions.T).to(features)
