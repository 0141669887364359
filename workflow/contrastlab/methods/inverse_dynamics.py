"""Predicts the next code, and keeps codes apart by having them tell which action was taken."""

from typing import Any

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

import contrastlab as cl


class InverseDynamics(cl.NCE):
    """Our recipe's networks and training, and an MLP that guesses the action between two codes."""

    def __init__(
        self,
        spec: cl.RunSpec,
        data: cl.Transitions,
        weight: float = 1.0,
        hidden: int = 512,
        **recipe: Any,
    ) -> None:
        super().__init__(spec, data, **recipe)
        sizes, self.weight = data.architecture, weight
        if weight and sizes.action_count < 2 and not sizes.continuous:
            raise cl.ContrastlabError("inverse dynamics needs actions, and this data has none")
        pair = 2 * sizes.slots * sizes.slot_size
        layers = nn.Linear(pair, hidden), nn.ReLU(), nn.Linear(hidden, sizes.action_count)
        self.guess_action = nn.Sequential(*layers)

    def loss(self, batch: cl.Index, rng: Generator) -> dict[str, Tensor]:
        codes, actions, predicted = self.clips(batch)
        return {
            "prediction": mse_loss(predicted, codes[1:]),
            "inverse": self.inverse_term(codes, actions),
        }

    def inverse_term(self, codes: Tensor, actions: Tensor) -> Tensor:
        if not self.weight:
            return codes.new_zeros(())
        guess = self.guess_action(torch.cat([codes[:-1], codes[1:]], 2).flatten(2))
        error = mse_loss if self.data.architecture.continuous else cross_entropy
        return self.weight * error(guess.flatten(0, 1), actions.flatten(0, 1))
