"""Centre prediction, our own encoder recipe: the features must say where each thing's middle is.

A probe reads a position as one of 256 classes through a linear map, so the features are trained to
be read in that way. The targets come from the pixels alone, and assume a still background.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool1d, pad

import contrastlab as cl

STRIP_HEIGHTS, STRIP_WIDTHS = (14, 42), (20, 160)  # in pixels
ROW_GAP, COLUMN_GAP = 1, 3  # a hole of so many pixels does not split a sprite
SAMPLE, PART = 8192, 128  # frames that choose the targets and the whitening, and how many at once
BACKGROUND_SAMPLE = 1024
RAREST = 3e-4  # a target that is true, or false, of a smaller share of frames is dropped
HEAD_GAIN = 3  # the last layer learns so many times faster


class CentrePrediction(cl.EncoderMethod):
    background: Tensor
    level_numbers: Tensor
    kept: Tensor

    def __init__(
        self,
        spec: cl.RunSpec,
        data: cl.Frames,
        updates: int = 3000,
        batch_size: int = 96,
        learning_rate: float = 3e-3,
        levels: int = 16,
        optimizer: str = "soap",
        whiten: bool = True,
    ) -> None:
        """The `levels` grey levels that show in the most frames have targets of their own."""
        super().__init__(spec, data)
        self.updates, self.batch_size, self.learning_rate = updates, batch_size, learning_rate
        self.uses_soap, self.whiten = optimizer == "soap", whiten
        self.rows = torch.tensor([row for episode in data.train for row in episode])
        self.sample, self.levels = self.rows[torch.randperm(len(self.rows))[:SAMPLE]], levels

        grey = data.pixels[self.sample[:BACKGROUND_SAMPLE]].cpu().amax(1)
        self.register_buffer("background", grey.mode(0).values)
        # By frames and not by pixels, or a change of room would crowd out a small sprite.
        shown = torch.cat([frame[frame != self.background].unique() for frame in grey])
        ranks = shown.bincount(minlength=256).argsort(descending=True, stable=True).argsort()
        self.register_buffer("level_numbers", ranks.clamp(max=levels))

        parts = (self.targets(data.pixels[rows].cpu()) for rows in self.sample.split(PART))
        shares = torch.stack([part.sum(0) for part in parts]).sum(0) / len(self.sample)
        self.register_buffer("kept", (torch.minimum(shares, 1 - shares) >= RAREST).nonzero()[:, 0])
        if not len(self.kept):
            raise cl.ContrastlabError("centre prediction needs frames in which something moves")
        self.norm = nn.BatchNorm1d(self.encoder.features, affine=False)
        self.head = nn.Linear(self.encoder.features, len(self.kept))
        self.head.weight.data /= HEAD_GAIN
        self.head.bias.data = shares[self.kept].logit() / HEAD_GAIN

    def loss(self, batch: cl.FrameBatch, rng: Generator) -> dict[str, Tensor]:
        frames = batch.frames()
        logits = HEAD_GAIN * self.head(self.norm(self.encoder(frames)))
        targets = self.targets(frames).index_select(1, self.kept).to(logits.dtype)
        total = binary_cross_entropy_with_logits(logits, targets, reduction="sum")
        return {"centres": total / len(frames)}

    def targets(self, frames: Tensor) -> Tensor:
        """Returns (frames, targets): whether something is centred on a row or column of a strip."""
        grey = frames.amax(1)
        differs = grey != self.background
        columns = [strips(differs, height) for height in STRIP_HEIGHTS]
        rows = [strips(differs.mT, width) for width in STRIP_WIDTHS]
        if self.levels:
            numbers = self.level_numbers.index_select(0, grey.flatten().int()).view_as(grey)
            numbers.masked_fill_(~differs, self.levels)
            for marks, places in (columns, numbers.mT), (rows, numbers):
                by_level = differs.new_zeros(*places.shape[:2], self.levels + 1)
                marks.append(by_level.scatter_(2, places, True)[..., :-1].mT)
        found = centres(torch.cat(columns, 1), COLUMN_GAP), centres(torch.cat(rows, 1), ROW_GAP)
        return torch.cat([part.flatten(1) for part in found], 1)

    def optimizer(self, steps: int) -> Any:
        kind = cl.SOAP if self.uses_soap else torch.optim.Adam
        optimizer = kind(self.parameters(), self.learning_rate)
        return optimizer, cl.warmup_cosine(optimizer, steps)

    def batches(self, count: int, rng: Generator) -> list[Tensor]:
        passes = range(math.ceil(count * self.batch_size / len(self.rows)))
        order = torch.cat([torch.randperm(len(self.rows), generator=rng) for _ in passes])
        return [*self.rows[order].split(self.batch_size)[:count]]

    def stages(self, rng: Generator) -> Iterator[Any]:
        """After training, the features are whitened by a change to the last layer."""
        yield from super().stages(rng)
        if not self.whiten:
            return
        parts = [self.encoder.encode(self.data.pixels[rows]) for rows in self.sample.split(PART)]
        mean, matrix = cl.whitening(torch.cat(parts))
        weight, bias = (one.data for one in self.encoder.upper[-1].parameters())
        weight.copy_(matrix @ weight)
        bias.copy_(matrix @ (bias - mean))


def strips(marks: Tensor, height: int) -> Tensor:
    """Maps (frames, rows, columns) to whether each strip of rows has a mark in each column."""
    padded = pad(marks, (0, 0, 0, -marks.shape[1] % height)).view(torch.uint8)
    return torch.unflatten(padded, 1, (-1, height)).amax(2).bool()


def centres(marks: Tensor, gap: int) -> Tensor:
    """Maps (frames, lines, places) to the middles of runs of marks, in half places."""
    widened = max_pool1d(pad(marks.float(), (gap + 1, gap + 1)), gap + 1, stride=1).bool()
    before, after = widened[..., :-1], widened[..., 1:]
    places = torch.arange(before.shape[2], device=marks.device)
    starts = (places * (after & ~before)).cummax(2).values
    # Widening has moved each end by `gap`. Places that end no run go to a last, dropped column.
    middles = torch.where(before & ~after, starts + places - 1 - gap, size := 2 * marks.shape[2])
    return marks.new_zeros(*marks.shape[:2], size + 1).scatter_(2, middles, True)[..., :-1]
