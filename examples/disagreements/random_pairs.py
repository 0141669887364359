"""Probes ST-DIM (R) on Pong as it trains: python random_pairs.py batch|independent"""

import sys
from copy import deepcopy

import torch

import contrastlab as cl
from contrastlab.methods.infomax import RandomPairSTDIM

PROBED_AT = (500, 2000, 12000)


class Probed(RandomPairSTDIM):
    def __init__(self, spec, data):
        super().__init__(spec, data)
        self.steps = 0

    def loss(self, batch, rng):
        if self.training:
            if self.steps in PROBED_AT:
                report(self.steps, deepcopy(self.encoder).eval())
            self.steps += 1
        return super().loss(batch, rng)


class Independent(Probed):
    """Draws the views from the whole training set, and not from the batch."""

    def __init__(self, spec, data):
        super().__init__(spec, data)
        self.rows = torch.tensor([row for episode in data.train for row in episode])

    def make_views(self, batch, rng):
        chosen = torch.randint(len(self.rows), (len(batch.rows),), generator=rng)
        return batch.frames(), self.data.pixels[self.rows[chosen]][None]


def report(steps, encoder):
    with torch.no_grad():
        local = encoder.local(torch.from_numpy(probing.frames[::100]))
        features = encoder.upper(local)
    with torch.random.fork_rng():
        scores = cl.probe(encoder, probing, preset="paper")
    f1 = scores.query("split == 'test' and level == 'dataset'")["f1"].item()
    varying = (local.std(0) > 0).float().mean()
    print(f"{steps},{f1:.3f},{features.std(0).mean():.2g},{varying:.2g}", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    frames, probing = (cl.collect("pong", s, preset="paper") for s in ("pretraining", "probing"))
    print("steps,f1,spread_of_features,share_of_local_features_that_vary")
    method = {"batch": Probed, "independent": Independent}[sys.argv[1]]
    cl.pretrain(frames, method, preset="overnight")
