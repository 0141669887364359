"""Global-T-DIM: ST-DIM without local features. A frame's code must pick the next frame's."""

import torch
from torch import Generator, Tensor, nn

import contrastlab as cl


class GlobalTDIM(cl.EncoderMethod):
    context = (0, 1)

    def __init__(self, spec: cl.RunSpec, data: cl.Frames) -> None:
        super().__init__(spec, data)
        self.head = nn.Linear(self.encoder.features, self.encoder.features)

    def loss(self, batch: cl.FrameBatch, rng: Generator) -> dict[str, Tensor]:
        code, next_code = self.encoder(torch.cat([batch.frames(), batch.frames(1)])).chunk(2)
        return {"global_global": cl.info_nce(self.head(code), next_code)}
