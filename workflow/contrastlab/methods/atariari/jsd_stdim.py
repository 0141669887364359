"""JSD-ST-DIM: ST-DIM with binary cross-entropy, and one negative from the same episode."""

import torch
from torch import Generator, Tensor, nn

from contrastlab.jobs.specs import EncoderSpec
from contrastlab.methods.encoder import EncoderMethod, FrameBatch, Frames
from contrastlab.methods.infomax.losses import by_position
from contrastlab.methods.infomax.network import FEATURES
from contrastlab.training.device import to_device
from contrastlab.training.loop import LossTerms


class JSDSTDIM(EncoderMethod):
    context = (1, 0)

    def __init__(self, spec: EncoderSpec, data: Frames) -> None:
        super().__init__(spec, data)
        size = self.encoder.local_size
        self.global_head = nn.Linear(FEATURES, size, bias=False)
        self.local_head = nn.Linear(size, size, bias=False)
        spans = torch.zeros(len(data.pixels), 2, dtype=torch.int64)
        for frames in (*data.train, *data.validation):
            spans[frames[0] : frames[-1] + 1] = torch.tensor([frames[0], len(frames)])
        self.spans = spans.to(data.device)
        """For each frame, its episode's first frame and length."""

    def negative_offsets(self, rows: Tensor, rng: Generator) -> Tensor:
        """Returns the offset from each row to a uniform draw from its episode."""
        rows = to_device(rows, rng.device)
        first, length = torch.unbind(self.spans[rows], 1)
        draws = torch.randint(2**31, rows.shape, generator=rng, device=rng.device)
        return first + draws % length - rows

    def loss(self, batch: FrameBatch, rng: Generator) -> LossTerms:
        offsets = (0, -1, self.negative_offsets(batch.rows, rng))
        maps = self.encoder.local(torch.cat([batch.frames(offset) for offset in offsets]))
        anchor, positive, negative = by_position(maps).chunk(3, 1)

        def cross_entropy(queries: Tensor) -> Tensor:
            margins = torch.stack([(queries * positive).sum(2), -(queries * negative).sum(2)])
            return nn.functional.softplus(-margins).mean()

        code = self.encoder.upper(maps[: len(batch.rows)])
        return {
            "global_local": cross_entropy(self.global_head(code)),
            "local_local": cross_entropy(self.local_head(anchor)),
        }
