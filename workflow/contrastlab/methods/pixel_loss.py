"""An ablation of Kipf et al. (2020): C-SWM's networks, trained on pixels and not by contrast."""

from torch import Generator, Tensor

import contrastlab as cl


class PixelLoss(cl.WorldModelMethod):
    """Decodes each code to its observation, and each prediction to the next observation."""

    samples_on_cpu = True

    def __init__(self, spec: cl.RunSpec, data: cl.Transitions) -> None:
        super().__init__(spec, data)
        self.decoder = cl.Decoder(data.architecture, spec.arithmetic)

    def loss(self, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        [code], pixels = self.encode(batch), self.data.pixels
        predicted = self.predict(code, self.data.actions(batch))
        return {
            "current": self.decoder.loss(code, pixels(batch)),
            "next": self.decoder.loss(predicted, pixels(batch.following())),
        }
