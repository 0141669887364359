"""Static-DIM: ST-DIM without time. A frame's code must pick its own local features."""

from torch import Generator, nn

from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.encoder import EncoderMethod, FrameBatch, Frames
from contrastlab.methods.infomax.losses import by_position, info_nce
from contrastlab.methods.infomax.network import FEATURES
from contrastlab.training.loop import LossTerms


class StaticDIM(EncoderMethod):
    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__(spec, data)
        self.head = nn.Linear(FEATURES, self.encoder.local_size)

    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
        maps = self.encoder.local(batch.frames())
        return {"global_local": info_nce(self.head(self.encoder.upper(maps)), by_position(maps))}
