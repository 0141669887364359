"""An ablation of Kipf et al. (2020): C-SWM's networks, trained on pixels and not by contrast."""

from torch import Generator

from contrastlab.jobs.specs import WorldModelSpec
from contrastlab.methods.cswm.decoder import Decoder, reconstruction_loss
from contrastlab.methods.world_model import Transitions, WorldModelMethod
from contrastlab.training.batches import Index
from contrastlab.training.loop import LossTerms


class PixelLoss(WorldModelMethod):
    """Decodes each code to its observation, and each prediction to the next observation."""

    samples_on_cpu = True

    def __init__(self, spec: WorldModelSpec, data: Transitions) -> None:
        super().__init__(spec, data)
        self.decoder = Decoder(data.architecture, spec.arithmetic)

    def loss(self, batch: Index, rng: Generator) -> LossTerms:
        [code], pixels = self.encode(batch), self.data.pixels
        predicted = self.predict(code, self.data.actions(batch))
        return {
            "current": reconstruction_loss(self.decoder(code), pixels(batch)),
            "next": reconstruction_loss(self.decoder(predicted), pixels(batch.following())),
        }
