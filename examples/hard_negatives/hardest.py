import torch


def hardest(code, batch, rng, count=1):
    """Each state's negatives are the nearest codes of the batch, leaving out its duplicates."""
    distances = (code[:, None] - code).square().sum((2, 3))
    distances = distances.masked_fill(distances == 0, torch.inf)
    return distances.topk(min(count, len(code)), largest=False).indices
