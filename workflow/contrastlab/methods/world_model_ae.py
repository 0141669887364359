"""The World Model (AE) baseline: trains an autoencoder, then a transition model on its codes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Generator, Tensor, nn

import contrastlab as cl

BATCH = 128  # observations that are encoded at once


class Autoencoder(cl.WorldModelMethod):
    samples_on_cpu = True

    def __init__(self, spec: cl.RunSpec, data: cl.Transitions, code_size: int = 32) -> None:
        super().__init__(spec, data, slots=1, slot_size=code_size)
        self.decoder = cl.Decoder(data.architecture, spec.arithmetic)

    def stages(self, rng: Generator) -> Iterator[Any]:
        autoencoder = nn.ModuleList([self.model.extractor, self.model.objects, self.decoder])
        yield self.stage("reconstruction", self.loss, rng, only=autoencoder)
        loss = partial(self.transition_loss, self.frozen_codes())
        yield self.stage("transition", loss, rng, only=self.model.transition)

    def loss(self, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        [code] = self.encode(batch)
        return {"reconstruction": self.decoder.loss(code, self.data.pixels(batch))}

    def transition_loss(self, codes: Tensor, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        rows = cl.to_device(batch.episode * (self.data.shape.steps + 1) + batch.step, codes.device)
        predicted = self.model.transition(codes[rows], self.data.actions(batch))
        return {"transition": (predicted - codes[rows + 1]).square().sum((1, 2)).mean()}

    @torch.no_grad()
    def frozen_codes(self) -> Tensor:
        """Returns the code of every state, episode by episode."""
        self.model.eval()
        states = self.data.shape.steps + 1
        batches = torch.split(torch.arange(self.data.shape.episodes * states), BATCH)
        return torch.cat([self.encode(cl.Index.of_rows(rows, states))[0] for rows in batches])
