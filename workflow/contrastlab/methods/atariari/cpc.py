"""Contrastive predictive coding: a GRU's summary of the past must pick the codes that follow."""

import torch
from torch import Generator, nn

from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.encoder import EncoderMethod, FrameBatch, Frames
from contrastlab.methods.infomax.losses import info_nce
from contrastlab.methods.infomax.network import FEATURES
from contrastlab.training.loop import LossTerms

WINDOW = 100  # frames, or as many as the longest episodes have
HIDDEN = 256


class CPC(EncoderMethod):
    frames_per_draw = 25  # so an epoch sees each frame about four times

    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__(spec, data)
        longest = min(max(map(len, split)) for split in (data.train, data.validation))
        self.window = max(min(WINDOW, longest), 2)
        self.context, self.offsets = (0, self.window - 1), range(1, self.window, 4)
        self.gru = nn.GRU(FEATURES, HIDDEN, num_layers=2)
        self.predictors = nn.ModuleList(nn.Linear(HIDDEN, FEATURES) for _ in self.offsets)

    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
        """The negatives of a code are those at the same place in the batch's other windows."""
        frames = batch.frames(torch.arange(self.window)[:, None]).flatten(0, 1)
        codes = self.encoder(frames).unflatten(0, (self.window, -1))
        summaries, _ = self.gru(codes)
        losses = [
            info_nce(predictor(summaries[:-offset]), codes[offset:])
            for offset, predictor in zip(self.offsets, self.predictors, strict=True)
        ]
        return {"prediction": torch.stack(losses).mean()}
