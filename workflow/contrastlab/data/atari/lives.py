"""An Atari game as the benchmark of Anand et al. presents it: grey frames, and a life at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contrastlab.data.atari.emulator import Atari
from contrastlab.data.atari.screens import ColourScreens, GreyScreens
from contrastlab.data.episodes import NO_ACTION, Episodes, episode_rng
from contrastlab.data.pixels import to_grey_screen
from contrastlab.data.writer import collecting
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import FramesSpec
from contrastlab.progress import Progress

NO_OP = 0
MAX_NO_OPS = 30
OPENING = (1, 2)  # many games wait for FIRE, and some for a move


class Lives:
    def __init__(
        self, game: str, frame_skip: int, rng: np.random.Generator, in_colour: bool = False
    ) -> None:
        self._atari, self._frame_skip, self._rng = Atari(game, frame_skip=1), frame_skip, rng
        self.action_count, self.ram = self._atari.action_count, self._atari.ram
        self._screens = ColourScreens() if in_colour else GreyScreens()
        self._new_game()
        self._open()

    def step(self, action: int) -> NDArray[np.uint8] | None:
        """Returns the frame after `action`, or None if the action ends the episode."""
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
                self._screens.note(atari.colour_numbers(), atari.screen)
        # Qbert shows no lives for some frames before its game is over, which is one end, not two.
        if 0 < atari.lives() < lives:
            return None
        return self._screens.frame()

    def _new_game(self) -> None:
        self._atari.restart()
        for _ in range(self._rng.integers(1, MAX_NO_OPS + 1)):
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


LifeStep = tuple[int, NDArray[np.uint8], NDArray[np.uint8]]
"""An action, and the frame and RAM that it led to."""


def collect_lives(spec: FramesSpec, stored: Sequence[int] = ()) -> Iterator[Episodes]:
    """Yields one episode at a time. `stored` has the emulator of each one already collected."""
    first, each = max(stored, default=0), spec.steps // spec.emulators
    progress = Progress("step", each * (spec.emulators - first))
    seen: set[bytes] = set()
    for emulator in range(first, spec.emulators):
        steps = (emulator - first) * each
        for number, (step, steps_taken, actions) in enumerate(_lives(spec, emulator, each)):
            if len(seen) < 2:
                seen.update(ram.tobytes() for _, _, ram in steps_taken)
            progress.update(steps + step)
            if number >= stored.count(emulator):
                yield _episode(steps_taken, actions, spec, emulator)
    if len(seen) < 2:
        raise ContrastlabError(
            f"the RAM of {spec.game} never changed, so its labels would be constant. "
            "One release of "
            "ale-py does this under NumPy 2: install the versions in envs/requirements.txt"
        )


def _lives(
    spec: FramesSpec, emulator: int, steps: int
) -> Iterator[tuple[int, list[LifeStep], int]]:
    """Yields each life's last step, its steps and the action count. The last is cut short."""
    rng = episode_rng(spec.seed, f"{spec.game}/skip{spec.frame_skip}", spec.purpose, emulator)
    game, steps_taken = Lives(spec.game, spec.frame_skip, rng, bool(spec.size)), list[LifeStep]()
    for step in range(1, steps + 1):
        action = int(rng.integers(1, game.action_count))  # any but the no-op
        frame = game.step(action)
        if frame is not None:
            steps_taken.append((action, frame, game.ram()))
        if steps_taken and (frame is None or step == steps):
            yield step, steps_taken, game.action_count
            steps_taken = []


def _episode(
    steps_taken: list[LifeStep], action_count: int, spec: FramesSpec, emulator: int
) -> Episodes:
    actions, frames, states = zip(*steps_taken, strict=True)
    return Episodes(
        # Some games' screens are taller.
        frames=np.stack(frames if spec.size else [to_grey_screen(one[None]) for one in frames]),
        actions=np.array([*actions[1:], NO_ACTION], np.int8),
        states=np.stack(states),
        lengths=np.array([len(frames)]),
        action_count=action_count,
        details={"emulator": np.array([emulator])},
        about=spec.model_dump(mode="json"),
    )


def write_atari_frames(spec: FramesSpec, out: Path) -> None:
    """Job: collects a game's frames for an encoder, continuing from any checkpoint."""
    with collecting(out) as file:
        file.extend(collect_lives(spec, stored=file.so_far("details/emulator")))
