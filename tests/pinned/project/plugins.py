import torch
from torch import nn

import contrastlab as cl


def absolute(code, predicted, next_code, negative, margin=1.0):
    return (predicted - next_code).abs().mean() + (margin - (negative - code).abs().mean()).relu()


def nearest(code, batch, rng):
    return (code[:, None] - code).square().sum((2, 3)).argsort(stable=True)[:, 1:3]


def projection(weights):
    matrix = torch.load(weights)
    return lambda pixels: nn.functional.avg_pool2d(pixels, 10).flatten(1) @ matrix.T


class Pooled(nn.Module):
    def __init__(self, architecture):
        super().__init__()
        self.shape = architecture.slots, architecture.slot_size
        last = nn.LazyLinear(architecture.slots * architecture.slot_size)
        self.layers = nn.Sequential(nn.AvgPool2d(5), nn.Flatten(), last)

    def forward(self, pixels):
        return self.layers(pixels).unflatten(1, self.shape)


class Shift(nn.Module):
    def __init__(self, architecture):
        super().__init__()
        self.moves = nn.Embedding(architecture.action_count, architecture.slot_size)

    def forward(self, code, action):
        return code + self.moves(action)[:, None]


class Inverse(cl.WorldModelMethod):
    def __init__(self, spec, data):
        super().__init__(spec, data)
        self.set_encoder(Pooled)
        self.set_transition(Shift)
        sizes = data.architecture
        self.head = nn.Linear(sizes.slots * sizes.slot_size, sizes.action_count)

    def loss(self, batch, rng):
        code, next_code = self.encode(batch, batch.following())
        action = self.data.actions(batch)
        return {
            "forward": (self.predict(code, action) - next_code).square().mean(),
            "inverse": nn.functional.cross_entropy(
                self.head((next_code - code).flatten(1)), action
            ),
        }


class Thumbnail(nn.Sequential):
    def __init__(self):
        super().__init__(nn.AvgPool2d(10), nn.Flatten(), nn.Linear(21 * 16, 256))


class Slowness(cl.EncoderMethod):
    context = (0, 1)

    def __init__(self, spec, data):
        super().__init__(spec, data)
        self.set_encoder(Thumbnail)

    def loss(self, batch, rng):
        change = self.encoder(batch.frames(1)) - self.encoder(batch.frames())
        return {"slowness": change.square().mean()}
