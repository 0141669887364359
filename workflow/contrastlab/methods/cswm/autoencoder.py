"""The World Model (AE) baseline: trains an autoencoder, then a transition model on its codes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
from torch import Generator, Tensor, nn

from contrastlab.jobs.specs import WorldModelSpec
from contrastlab.methods.cswm.decoder import Decoder, reconstruction_loss
from contrastlab.methods.world_model import Transitions, WorldModelMethod
from contrastlab.training.batches import Index
from contrastlab.training.device import take
from contrastlab.training.loop import LossTerms, Stage

BATCH = 128  # observations that are encoded at once


class Autoencoder(WorldModelMethod):
    samples_on_cpu = True

    def __init__(self, spec: WorldModelSpec, data: Transitions) -> None:
        super().__init__(spec, data)
        self.decoder = Decoder(data.architecture, spec.arithmetic)

    def loss(self, batch: Index, rng: Generator) -> LossTerms:
        [code] = self.encode(batch)
        return {"reconstruction": reconstruction_loss(self.decoder(code), self.data.pixels(batch))}

    def stages(self, rng: Generator) -> Iterator[Stage]:
        trained = nn.ModuleList([self.model.extractor, self.model.objects, self.decoder])
        # It predicts nothing yet, so there is nothing to rank.
        yield replace(self.stage("reconstruction", trained, self.loss, rng), watched=None)
        loss = partial(self.transition_loss, self._frozen_codes())
        yield self.stage("transition", self.model.transition, loss, rng)

    def transition_loss(self, codes: Tensor, batch: Index, rng: Generator) -> LossTerms:
        rows = batch.episode * codes.shape[1] + batch.step
        code, next_code = take(codes.flatten(0, 1), torch.stack([rows, rows + 1]), codes.device)
        predicted = self.model.transition(code, self.data.actions(batch))
        return {"transition": (predicted - next_code).square().sum((1, 2)).mean()}

    @torch.no_grad()
    def _frozen_codes(self) -> Tensor:
        """Returns the code of every observation: (episodes, steps + 1, slots, slot size)."""
        observations, per_episode = self.data.observations, self.data.shape.steps + 1
        unique_indices, inverse = map(torch.from_numpy, self.data.episodes.distinct_observations())
        batches = unique_indices.split(BATCH)
        self.model.eval()
        codes = [
            self.model.code(
                observations.maps(self.model.extractor, [Index.of_rows(rows, per_episode)])
            )
            for rows in batches
        ]
        return torch.unflatten(torch.cat(codes)[inverse], 0, (-1, per_episode))
