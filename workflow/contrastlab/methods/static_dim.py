"""Static-DIM: ST-DIM without time. A frame's code must pick its own local features."""

from torch import Generator, Tensor, nn

import contrastlab as cl


class StaticDIM(cl.EncoderMethod):
    def __init__(self, spec: cl.RunSpec, data: cl.Frames) -> None:
        super().__init__(spec, data)
        self.head = nn.Linear(self.encoder.features, self.encoder.local_size)

    def loss(self, batch: cl.FrameBatch, rng: Generator) -> dict[str, Tensor]:
        maps = self.encoder.local(batch.frames())
        by_position = maps.flatten(2).permute(2, 0, 1)
        return {"global_local": cl.info_nce(self.head(self.encoder.upper(maps)), by_position)}
