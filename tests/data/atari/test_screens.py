"""The shortcuts from screens to frames, against Pillow on whole screens."""

import numpy as np
import pytest
from PIL import Image

from contrastlab.data.atari.emulator import Atari
from contrastlab.data.atari.screens import GreyScreens


def playing(game, frame_skip):
    atari = Atari(game, frame_skip)
    for action in np.random.default_rng(0).integers(atari.action_count, size=150).tolist():
        atari.step(action)
        yield atari


@pytest.mark.parametrize(("game", "rows"), [("pong", (35, 190)), ("space_invaders", (30, 200))])
def test_shrinking_changed_rows_equals_shrinking_all(game, rows):
    pairs = [(atari.frame(rows), atari.screen()[slice(*rows)]) for atari in playing(game, 4)]
    for frame, screen in pairs:
        whole = Image.fromarray(screen).resize((50, 50), Image.Resampling.LANCZOS)
        assert np.array_equal(frame.transpose(1, 2, 0), whole)


@pytest.mark.parametrize("game", ["asteroids", "ms_pacman", "yars_revenge"])
def test_grey_from_colour_numbers_equals_grey_from_rgb(game):
    greyer, before = GreyScreens(), None
    for atari in playing(game, 3):
        greyer.note(atari.colour_numbers(), atari.screen)
        if before is not None:
            whole = Image.fromarray(np.maximum(before, atari.screen())).convert("L")
            assert np.array_equal(greyer.frame(), whole)
        before = atari.screen()
