"""SPR (Schwarzer et al., 2021) without rewards: predicts a slowly moving encoder's codes."""

import copy

import torch
from torch import nn
from torch.nn.functional import normalize

import contrastlab as cl


class Encoder(nn.Sequential):
    def __init__(self, architecture):
        super().__init__()
        channels = architecture.input_channels
        for width, kernel, stride in (16, 8, 4), (32, 4, 2), (32, 3, 1):
            self.append(nn.Conv2d(channels, width, kernel, stride))
            # Without batch norm, here and in the projection, the codes collapse.
            self.extend([nn.BatchNorm2d(width), nn.ReLU()])
            channels = width
        # The convolutions leave 7x7 of an 84x84 frame.
        self.extend([nn.Flatten(), nn.Linear(channels * 7 * 7, 32)])


class SPR(cl.WorldModelMethod):
    native_frames = True

    def __init__(self, spec, data, horizon=5, tau=0.01):
        super().__init__(spec, data)
        self.set_encoder(Encoder)
        self.window = min(horizon, data.shape.steps) + 1
        self.tau, self.rate = tau, spec.training.learning_rate
        layers = nn.Linear(32, 128), nn.BatchNorm1d(128), nn.ReLU(), nn.Linear(128, 32)
        self.project = nn.Sequential(*layers)
        self.target = copy.deepcopy(self.model).requires_grad_(False)

    def loss(self, batch, rng):
        (code,) = self.encode(batch)
        # The loss cannot show a collapse to one code, but this then falls to 0.
        self.log("spread", normalize(code.flatten(1)).std(0, correction=0).mean())
        predictions, targets = [], []
        for _ in range(self.window - 1):
            code, batch = self.predict(code, self.data.actions(batch)), batch.following()
            predictions.append(code.flatten(1))
            targets.append(self.target(self.data.pixels(batch)).flatten(1))
        error = normalize(self.project(torch.cat(predictions))) - normalize(torch.cat(targets))
        return {"prediction": error.square().sum(1).mean()}

    def optimizer(self, steps):
        adamw = torch.optim.AdamW([p for p in self.parameters() if p.requires_grad], self.rate)
        return adamw, torch.optim.lr_scheduler.CosineAnnealingLR(adamw, steps)

    def after_step(self):
        for target, online in zip(self.target.parameters(), self.model.parameters(), strict=True):
            target.lerp_(online, self.tau)
