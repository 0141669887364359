"""The supervised baseline: a whole encoder for one variable, trained by the probes' recipe."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from contrastlab.infomax.classifier import Predictor, ProbeTask, classify, new_head
from contrastlab.methods.infomax.encoder import FEATURES, Encoder
from contrastlab.settings.bvsdim.jobs import SupervisedSpec
from contrastlab.training.device import place_data, to_device
from contrastlab.training.loop import History, seeded


def supervise(
    task: ProbeTask, frames: Tensor, job: SupervisedSpec, seed: int, device: torch.device
) -> tuple[Predictor, History]:
    """A whole encoder for the task's one variable, trained end to end."""
    [variable] = task.variables
    with seeded(seed):
        encoder = Encoder(job.channels, job.arithmetic)
    model = nn.Sequential(encoder, new_head(variable, FEATURES, seed)).to(device)
    frames = place_data(frames, device)

    def logits(rows: Tensor, _: Sequence[int]) -> Tensor:
        scores: Tensor = model(to_device(frames.index_select(0, rows), device))
        return scores[:, None]

    return classify(task, [model], logits, job.training, seed, frames.device)
