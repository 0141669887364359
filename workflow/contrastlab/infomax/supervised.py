"""The supervised baseline: a whole encoder for one variable, trained by the probes' recipe."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from contrastlab.infomax.classifier import Predictor, Task, classify, first_head
from contrastlab.infomax.encoder import FEATURES, Encoder
from contrastlab.settings.bvsdim.jobs import SupervisedJob
from contrastlab.training.loop import Fit, seeded
from contrastlab.training.placement import placed, sent


def supervise(
    task: Task, frames: Tensor, job: SupervisedJob, seed: int, device: torch.device
) -> tuple[Predictor, Fit]:
    """A whole encoder for the task's one variable, trained end to end."""
    [variable] = task.variables
    with seeded(seed):
        encoder = Encoder(job.channels, job.arithmetic)
    model = nn.Sequential(encoder, first_head(variable, FEATURES, seed)).to(device)
    frames = placed(frames, device)

    def logits(rows: Tensor, _: Sequence[int]) -> Tensor:
        scores: Tensor = model(sent(frames.index_select(0, rows), device))
        return scores[:, None]

    return classify(task, [model], logits, job.training, seed, frames.device)
