"""Pixel prediction: a frame's features must suffice to draw the next frame."""

from torch import Generator, nn

from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.encoder import EncoderMethod, FrameBatch, Frames
from contrastlab.methods.infomax.network import FEATURES, frame_decoder
from contrastlab.training.loop import LossTerms


class PixelPrediction(EncoderMethod):
    context = (0, 1)

    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__(spec, data)
        self.predictor = nn.Linear(FEATURES, FEATURES)
        self.decoder = frame_decoder(spec.channels)

    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
        predicted = self.decoder(self.predictor(self.encoder(batch.frames())))
        return {"squared_error": (predicted - batch.frames(1) / 255).square().mean()}
