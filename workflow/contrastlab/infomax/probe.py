"""Linear probes of RAM bytes on frozen features."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import linear

from contrastlab.config.bvsdim import Schedule
from contrastlab.infomax.classifier import CLASSES, Predictor, ProbeTask, classify, new_head
from contrastlab.training.loop import History


def probe(
    task: ProbeTask, features: Tensor, schedule: Schedule, seed: int
) -> tuple[Predictor, History]:
    """One classifier for each variable on (frames, size) features, all in one product."""
    heads = [new_head(v, features.shape[1], seed).to(features.device) for v in task.variables]

    def logits(rows: Tensor, going: Sequence[int]) -> Tensor:
        weight = torch.cat([heads[number].weight for number in going])
        bias = torch.cat([heads[number].bias for number in going])
        return linear(features[rows], weight, bias).view(len(rows), -1, CLASSES)

    return classify(task, heads, logits, schedule, seed, features.device)
