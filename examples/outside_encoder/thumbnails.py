"""Probes an encoder from elsewhere: python thumbnails.py [PRESET]"""

import sys

from torch import nn

import contrastlab as cl


def thumbnails():
    """Any module or function will do that maps (batch, 1, 210, 160), in [0, 1], to vectors."""
    return nn.Sequential(nn.AvgPool2d(10), nn.Flatten())


if __name__ == "__main__":
    preset = sys.argv[1] if len(sys.argv) > 1 else "quick"
    episodes = cl.collect("boxing", "probing", preset=preset)
    scores = cl.probe(thumbnails(), episodes, preset=preset)
    print(scores.query("split == 'test'").to_string(index=False))
