"""Predicts the next code, and keeps codes apart by having them tell which action was taken."""

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

import contrastlab as cl


class InverseDynamics(cl.WorldModelMethod):
    samples_on_cpu = True

    def __init__(
        self, spec: cl.RunSpec, data: cl.Transitions, weight: float = 1.0, hidden: int = 512
    ) -> None:
        super().__init__(spec, data)
        sizes, self.weight = data.architecture, weight
        if sizes.action_count < 2 and not sizes.continuous:
            raise cl.ContrastlabError("inverse dynamics needs actions, and this data has none")
        pair = 2 * sizes.slots * sizes.slot_size
        layers = nn.Linear(pair, hidden), nn.ReLU(), nn.Linear(hidden, sizes.action_count)
        self.guess_action = nn.Sequential(*layers)

    def loss(self, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        (code, next_code), action = self.encode(batch, batch.following()), self.data.actions(batch)
        guess = self.guess_action(torch.cat([code, next_code], 1).flatten(1))
        error = mse_loss if self.data.architecture.continuous else cross_entropy
        return {
            "prediction": mse_loss(self.predict(code, action), next_code),
            "inverse": self.weight * error(guess, action),
        }
