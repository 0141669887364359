"""A random stream for each episode, so that none depends on which others were collected."""

import zlib

import numpy as np


def episode_rng(seed: int, world: str, split: str, number: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(f"{world}/{split}".encode()), number])
