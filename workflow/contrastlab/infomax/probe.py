"""Linear probes of RAM bytes on frozen features."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import linear

from contrastlab.infomax.classifier import CLASSES, Predictor, Task, classify, first_head
from contrastlab.settings.bvsdim.sections import Schedule
from contrastlab.training.loop import Fit


def probe(task: Task, features: Tensor, schedule: Schedule, seed: int) -> tuple[Predictor, Fit]:
    """One classifier for each variable on (frames, size) features, all in one product."""
    heads = [first_head(v, features.shape[1], seed).to(features.device) for v in task.variables]

    def logits(rows: Tensor, going: Sequence[int]) -> Tensor:
        weight = torch.cat([heads[number].weight for number in going])
        bias = torch.cat([heads[number].bias for number in going])
        return linear(features[rows], weight, bias).view(len(rows), -1, CLASSES)

    return classify(task, heads, logits, schedule, seed, features.device)
