"""JSD-ST-DIM: ST-DIM with binary cross-entropy, and one negative from the same episode."""

import torch
from torch import Generator, Tensor, nn

import contrastlab as cl


class JSDSTDIM(cl.EncoderMethod):
    context = (1, 0)

    def __init__(self, spec: cl.RunSpec, data: cl.Frames) -> None:
        super().__init__(spec, data)
        size = self.encoder.local_size
        self.global_head = nn.Linear(self.encoder.features, size, bias=False)
        self.local_head = nn.Linear(size, size, bias=False)
        spans = torch.zeros(len(data.pixels), 2, dtype=torch.int64)
        for frames in (*data.train, *data.validation):
            spans[frames[0] : frames[-1] + 1] = torch.tensor([frames[0], len(frames)])
        self.spans = spans.to(data.device)
        """For each frame, its episode's first frame and length."""

    def negative_offsets(self, rows: Tensor, rng: Generator) -> Tensor:
        """Returns the offset from each row to a uniform draw from its episode."""
        rows = cl.to_device(rows, rng.device)
        first, length = torch.unbind(self.spans[rows], 1)
        draws = torch.randint(2**31, rows.shape, generator=rng, device=rng.device)
        return first + draws % length - rows

    def loss(self, batch: cl.FrameBatch, rng: Generator) -> dict[str, Tensor]:
        offsets = (0, -1, self.negative_offsets(batch.rows, rng))
        maps = self.encoder.local(torch.cat([batch.frames(offset) for offset in offsets]))
        anchor, positive, negative = maps.flatten(2).permute(2, 0, 1).chunk(3, 1)

        def cross_entropy(queries: Tensor) -> Tensor:
            margins = torch.stack([(queries * positive).sum(2), -(queries * negative).sum(2)])
            return nn.functional.softplus(-margins).mean()

        code = self.encoder.upper(maps[: len(batch.rows)])
        return {
            "global_local": cross_entropy(self.global_head(code)),
            "local_local": cross_entropy(self.local_head(anchor)),
        }
