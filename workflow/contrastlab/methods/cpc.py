"""Contrastive predictive coding: a GRU's summary of the past must pick the codes that follow."""

import torch
from torch import Generator, Tensor, nn

import contrastlab as cl

WINDOW = 100  # frames, or as many as the longest episodes have
HIDDEN = 256


class CPC(cl.EncoderMethod):
    frames_per_draw = 25  # so an epoch sees each frame about four times

    def __init__(self, spec: cl.RunSpec, data: cl.Frames) -> None:
        super().__init__(spec, data)
        longest = min(max(map(len, split)) for split in (data.train, data.validation))
        self.window = max(min(WINDOW, longest), 2)
        self.context, self.offsets = (0, self.window - 1), range(1, self.window, 4)
        self.gru = nn.GRU(self.encoder.features, HIDDEN, num_layers=2)
        self.predictors = nn.ModuleList(
            nn.Linear(HIDDEN, self.encoder.features) for _ in self.offsets
        )

    def loss(self, batch: cl.FrameBatch, rng: Generator) -> dict[str, Tensor]:
        """The negatives of a code are those at the same place in the batch's other windows."""
        frames = batch.frames(torch.arange(self.window)[:, None]).flatten(0, 1)
        codes = self.encoder(frames).unflatten(0, (self.window, -1))
        summaries, _ = self.gru(codes)
        losses = [
            cl.info_nce(predictor(summaries[:-offset]), codes[offset:])
            for offset, predictor in zip(self.offsets, self.predictors, strict=True)
        ]
        return {"prediction": torch.stack(losses).mean()}
