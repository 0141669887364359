"""The Set Refiner Network (Huang et al., 2020), with FSPool (Zhang et al., 2020)."""

import torch
from torch import Tensor, nn

from contrastlab.config.sections import SetRefiner

KNOTS = 21


class FSPool(nn.Module):
    """Pools sets (batch, elements, features) by a weighted sum of each feature's sorted values."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.knots = nn.Parameter(torch.randn(KNOTS, features))

    def forward(self, elements: Tensor) -> Tensor:
        # The j-th largest of n is weighted by a piecewise linear f((j - 1) / max(n - 1, 1)).
        positions = torch.linspace(0, KNOTS - 1, elements.shape[1], device=elements.device)
        knots = torch.arange(KNOTS, device=elements.device)
        interpolation_weights = (1 - (positions[:, None] - knots).abs()).relu().to(elements.dtype)
        return (
            elements.sort(1, descending=True).values * (interpolation_weights @ self.knots)
        ).sum(1)


class Refiner(nn.Module):
    """Moves the slots, by gradient descent, until their encoding as a set matches the image's."""

    def __init__(self, inputs: int, slot_size: int, width: int, settings: SetRefiner) -> None:
        super().__init__()
        self.settings = settings
        self.summary = nn.Linear(inputs, settings.summary_size)
        self.element = nn.Sequential(
            nn.Linear(slot_size, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, settings.summary_size),
        )
        self.pool = FSPool(settings.summary_size)
        # Saved in the state dict, since these settings cannot be inferred from weight shapes.
        descent = [settings.steps, settings.rate, settings.momentum]
        self.register_buffer("descent", torch.tensor(descent, dtype=torch.float64))

    def inner_loss(self, slots: Tensor, summary: Tensor) -> Tensor:
        """Summed over the batch, so that no row's descent depends on the batch's size."""
        encoding: Tensor = self.pool(self.element(slots) / slots.shape[1])
        return (encoding - summary).square().sum()

    def forward(self, initial_slots: Tensor, maps: Tensor) -> Tensor:
        """Refines initial slots (batch, slots, size), given feature maps (batch, slots, n, n)."""
        summary, learning = self.summary(maps.flatten(1)), torch.is_grad_enabled()
        slots, velocity = initial_slots, torch.zeros_like(initial_slots)
        for _ in range(self.settings.steps):
            # The inner loop always needs gradients, but only training backpropagates through it.
            with torch.enable_grad():
                at = slots if slots.requires_grad else slots.detach().requires_grad_()
                loss = self.inner_loss(at, summary)
                (gradient,) = torch.autograd.grad(loss, at, create_graph=learning)
            velocity = self.settings.momentum * velocity + gradient
            slots = slots - self.settings.rate * velocity
        return slots
