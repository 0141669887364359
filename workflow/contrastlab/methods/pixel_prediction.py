"""Pixel prediction: a frame's features must suffice to draw the next frame."""

from torch import Generator, Tensor, nn

import contrastlab as cl


class PixelPrediction(cl.EncoderMethod):
    context = (0, 1)

    def __init__(self, spec: cl.RunSpec, data: cl.Frames) -> None:
        super().__init__(spec, data)
        self.predictor = nn.Linear(self.encoder.features, self.encoder.features)
        self.decoder = cl.frame_decoder(spec.channels, self.encoder.features)

    def loss(self, batch: cl.FrameBatch, rng: Generator) -> dict[str, Tensor]:
        predicted = self.decoder(self.predictor(self.encoder(batch.frames())))
        return {"squared_error": (predicted - batch.frames(1) / 255).square().mean()}
