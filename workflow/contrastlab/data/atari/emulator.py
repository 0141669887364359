"""The emulator, with the options of the former `Deterministic-v4` environments spelled out."""

import numpy as np
from ale_py import Action, ALEInterface, LoggerMode, roms
from numpy.typing import NDArray

from contrastlab.data.atari.screens import ScreenResizer
from contrastlab.errors import ContrastlabError

SETTLING = 10  # steps


class Atari:
    """One game: minimal action set, no sticky actions, a fixed frame skip, no max-pooling."""

    def __init__(self, game: str, frame_skip: int) -> None:
        rom = roms.get_rom_path(game) if game in roms.get_all_rom_ids() else None
        if rom is None:
            raise ContrastlabError(f"the emulator has no game called {game!r}")
        ALEInterface.setLoggerMode(LoggerMode.Error)
        if not ALEInterface.isSupportedROM(rom):  # loading it would exit
            raise ContrastlabError(f"the emulator cannot play {game} with one player")
        self._ale = ALEInterface()
        self._ale.setFloat("repeat_action_probability", 0.0)
        self._ale.setInt("frame_skip", frame_skip)
        self._ale.loadROM(str(rom))
        self._actions = self._ale.getMinimalActionSet()
        self.action_count = len(self._actions)
        self.fires = Action.FIRE in self._actions

        # Restoring a state is far cheaper than a reset, but leaves the old screen in place.
        self._start = self._ale.cloneState()
        self._start_screen, self._start_numbers = self._ale.getScreenRGB(), self._ale.getScreen()
        self._at_start, self._unplayed = True, True
        self._shrink = ScreenResizer()

    def reset(self) -> None:
        # A little of the console lies outside a saved state, and settles with the first play.
        # Without this, the first episode of Qbert or Tetris would be unlike the later ones.
        for _ in range(SETTLING if self._unplayed else 0):
            self.step(0)
        self._unplayed = False
        self._ale.restoreState(self._start)
        self._at_start = True

    def restart(self) -> None:
        """Presses the console's reset. Unlike `reset`, it is not deterministic in all games."""
        self._ale.reset_game()
        self._at_start = False

    def step(self, action: int) -> float:
        """Repeats an action for `frame_skip` frames, and returns the reward."""
        self._at_start = False
        return self._ale.act(self._actions[action])

    def screen(self) -> NDArray[np.uint8]:
        """Returns RGB (210, 160, 3)."""
        return self._start_screen if self._at_start else self._ale.getScreenRGB()

    def frame(self, rows: tuple[int, int]) -> NDArray[np.uint8]:
        """Returns the screen as C-SWM sees it: cropped to `rows` and shrunk to (3, 50, 50)."""
        kept = slice(*rows)
        return self._shrink(self.colour_numbers()[kept], lambda: self.screen()[kept])

    def colour_numbers(self) -> NDArray[np.uint8]:
        """Returns the screen as palette indices (210, 160), which is far cheaper than RGB."""
        return self._start_numbers if self._at_start else self._ale.getScreen()

    def ram(self) -> NDArray[np.uint8]:
        """Returns the console's 128 bytes."""
        return self._ale.getRAM().copy()

    def lives(self) -> int:
        return self._ale.lives()

    def over(self) -> bool:
        return self._ale.game_over()
