"""Small worlds for A3C. They have a module of their own, which its workers can import."""

import os
import time

import numpy as np


class Signposts:
    """Ten turns. Each shows a square on the left or the right, and naming its side earns 1."""

    action_count = 2

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.reset()

    def reset(self):
        self.turn, self.side = 0, int(self.rng.integers(2))

    def step(self, action):
        reward = float(action == self.side)
        self.turn, self.side = self.turn + 1, int(self.rng.integers(2))
        return reward

    def screen(self):
        screen = np.zeros((210, 160, 3), np.uint8)
        screen[60:160, 80 * self.side : 80 * self.side + 80] = 200
        return screen

    def over(self):
        return self.turn == 10


class Crash(Signposts):
    def step(self, action):
        os._exit(7)


class Alone(Signposts):
    """It fails if two take a step at once."""

    def __init__(self, mark):
        super().__init__()
        self.mark = mark

    def step(self, action):
        self.mark.mkdir()
        time.sleep(0.002)
        self.mark.rmdir()
        return super().step(action)
