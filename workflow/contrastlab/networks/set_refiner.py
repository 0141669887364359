"""The Set Refiner Network (Huang et al., 2020), with FSPool (Zhang et al., 2020)."""

import torch
from torch import Tensor, nn

from contrastlab.training.device import to_device

KNOTS = 21


class FSPool(nn.Module):
    """Pools sets (batch, elements, features) by a weighted sum of each feature's sorted values."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.knots = nn.Parameter(torch.randn(KNOTS, features))

    def weights(self, count: int) -> Tensor:
        """The j-th largest of n is weighted by a piecewise linear f((j - 1) / max(n - 1, 1))."""
        distances = (torch.linspace(0, KNOTS - 1, count)[:, None] - torch.arange(KNOTS)).abs()
        return (
            to_device((1 - distances).relu().to(self.knots.dtype), self.knots.device) @ self.knots
        )

    def forward(self, elements: Tensor, weights: Tensor | None = None) -> Tensor:
        weights = self.weights(elements.shape[1]) if weights is None else weights
        return (elements.sort(1, descending=True).values * weights).sum(1)


class Refiner(nn.Module):
    """Moves the slots, by gradient descent, until their encoding as a set matches the image's."""

    def __init__(
        self,
        inputs: int,
        slot_size: int,
        width: int,
        *,
        summary_size: int,
        steps: int,
        rate: float,
        momentum: float,
    ) -> None:
        super().__init__()
        self.steps, self.rate, self.momentum = steps, rate, momentum
        self.summary = nn.Linear(inputs, summary_size)
        self.element = nn.Sequential(
            nn.Linear(slot_size, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, summary_size),
        )
        self.pool = FSPool(summary_size)
        # A bare state dict must hold these, as no weight's shape shows them.
        self.register_buffer("descent", torch.tensor([steps, rate, momentum], dtype=torch.float64))

    def forward(self, initial_slots: Tensor, maps: Tensor) -> Tensor:
        """Refines initial slots (batch, slots, size), given feature maps (batch, slots, n, n)."""
        summary, learning = self.summary(maps.flatten(1)), torch.is_grad_enabled()
        slots, velocity = initial_slots, torch.zeros_like(initial_slots)
        weights = self.pool.weights(slots.shape[1]) / slots.shape[1]
        for _ in range(self.steps):
            # The inner loop always needs gradients, but only training backpropagates through it.
            with torch.enable_grad():
                at = slots if slots.requires_grad else slots.detach().requires_grad_()
                encoding = self.pool(self.element(at), weights)
                # Of the squared error, summed so that no row's descent depends on the batch's size.
                error = 2 * (encoding - summary)
                (gradient,) = torch.autograd.grad(encoding, at, error, create_graph=learning)
            velocity = gradient.add(velocity, alpha=self.momentum)
            slots = slots.sub(velocity, alpha=self.rate)
        return slots
