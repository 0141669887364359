import torch


def batch_nce(code, predicted, next_code, negative, temperature=1.0):
    """Each prediction must find its own next code among all those of the batch."""
    distances = (predicted[:, None] - next_code).square().sum(3).mean(2)
    targets = torch.arange(len(code), device=code.device)
    return torch.nn.functional.cross_entropy(-distances / temperature, targets)
