import torch


def batch_nce(code, predicted, next_code, negative, temperature=0.1):
    """Each prediction must be near its own next code, and nearer to it than to the others."""
    # (batch, batch): from each prediction to each next code, as a mean over slots
    distances = (predicted[:, None] - next_code).square().sum(3).mean(2)
    targets = torch.arange(len(code), device=code.device)
    contrast = torch.nn.functional.cross_entropy(-distances / temperature, targets)
    return distances.diagonal().mean() + contrast
