"""An Atari game as the benchmark of Anand et al. presents it: grey frames, and a life at a time."""

import numpy as np
from numpy.typing import NDArray

from contrastlab.worlds.atari import Atari
from contrastlab.worlds.screens import Greyer

NO_OP = 0
MOST_NO_OPS = 30
OPENING = (1, 2)  # many games wait for FIRE, and some for a move


class Lives:
    def __init__(self, game: str, frame_skip: int, rng: np.random.Generator) -> None:
        self._atari, self._frame_skip, self._rng = Atari(game, frame_skip=1), frame_skip, rng
        self.action_count, self.ram = self._atari.action_count, self._atari.ram
        self._greyer = Greyer()
        self._new_game()
        self._open()

    def step(self, action: int) -> NDArray[np.uint8] | None:
        """The (210, 160) frame after `action`. None if it ends the episode; the next one begins."""
        frame = self._hold(action)
        if frame is None:
            self._go_on()
            self._open()
        return frame

    def _hold(self, action: int) -> NDArray[np.uint8] | None:
        """Sprites flicker, so a frame is the maximum of the screens at 3/4 and 4/4 of the skip."""
        atari, lives = self._atari, self._atari.lives()
        for count in range(1, self._frame_skip + 1):
            atari.step(action)
            if atari.over():
                return None
            if count in (3 * self._frame_skip // 4, self._frame_skip):
                self._greyer.note(atari.colour_numbers(), atari.screen)
        # Qbert shows no lives for some frames before its game is over, which is one end, not two.
        if 0 < atari.lives() < lives:
            return None
        return self._greyer.frame()

    def _new_game(self) -> None:
        self._atari.restart()
        for _ in range(self._rng.integers(1, MOST_NO_OPS + 1)):
            self._atari.step(NO_OP)

    def _go_on(self) -> None:
        if not self._atari.over():
            self._hold(NO_OP)
        if self._atari.over():
            self._new_game()

    def _open(self) -> None:
        for action in OPENING if self._atari.fires else ():
            if self._hold(action) is None:
                self._go_on()
