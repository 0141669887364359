"""Global-T-DIM: ST-DIM without local features. A frame's code must pick the next frame's."""

import torch
from torch import Generator, nn

from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.encoder import EncoderMethod, FrameBatch, Frames
from contrastlab.methods.infomax.losses import info_nce
from contrastlab.methods.infomax.network import FEATURES
from contrastlab.training.loop import LossTerms


class GlobalTDIM(EncoderMethod):
    context = (0, 1)

    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__(spec, data)
        self.head = nn.Linear(FEATURES, FEATURES)

    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
        code, next_code = self.encoder(torch.cat([batch.frames(), batch.frames(1)])).chunk(2)
        return {"global_global": info_nce(self.head(code), next_code)}
