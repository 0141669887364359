"""The emulator's games, and which byte of each game's RAM holds what.

ram_labels.csv is the annotation of Anand et al. (2019), Unsupervised State Representation Learning
in Atari, under the emulator's names for the games.
"""

import csv
from difflib import get_close_matches
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from contrastlab.config.sections import GRID_OBJECTS, Section

MULTIPLAYER_GAMES = {"combat", "joust", "maze_craze", "warlords"}
TALL_SCREENS = {
    **dict.fromkeys(["adventure", "air_raid", "keystone_kapers", "king_kong", "klax"], 250),
    **dict.fromkeys(["laser_gates", "mr_do", "pacman", "sir_lancelot", "space_war"], 250),
    **{"carnival": 214, "journey_escape": 230, "pooyan": 220},
}


def screen_rows(game: str) -> int:
    return TALL_SCREENS.get(game, 210)


@cache
def emulated_games() -> list[str]:
    spec = find_spec("ale_py")
    files = Path(spec.origin).parent.glob("roms/*.bin") if spec and spec.origin else ()
    return sorted({file.stem for file in files} - MULTIPLAYER_GAMES)


def unknown_dataset_message(name: str, known: list[str]) -> str:
    close = get_close_matches(name.lower(), known, n=1)
    fix = f"did you mean {close[0]}?" if close else "name a game, or an entry of `datasets`"
    return f"unknown data set {name!r}; {fix}"


class Variable(Section):
    name: str
    address: int
    categories: tuple[str, ...]
    """Usually one. Qbert's tile variables have none, and one Asteroids variable has two."""


def grid_variables() -> tuple[Variable, ...]:
    """Each object's row and column. Objects 0 and 1 are those that may be immovable."""
    return tuple(
        Variable(name=f"{axis}_{obj}", address=2 * obj + place, categories=("position",))
        for obj in range(GRID_OBJECTS)
        for place, axis in enumerate(("row", "column"))
    )


def ram_variables(game: str) -> tuple[Variable, ...]:
    """Returns the game's labelled variables or, if it has none, every byte of its RAM."""
    every_byte = (Variable(name=f"ram_{n}", address=n, categories=("ram",)) for n in range(128))
    return labelled_games().get(game) or tuple(every_byte)


@cache
def labelled_games() -> dict[str, tuple[Variable, ...]]:
    games: dict[str, tuple[Variable, ...]] = {}
    with Path(__file__).with_name("ram_labels.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            categories = tuple(filter(None, row["categories"].split("|")))
            one = Variable(name=row["variable"], address=int(row["address"]), categories=categories)
            games[row["game"]] = (*games.get(row["game"], ()), one)
    return games


class PublishedAgent(NamedTuple):
    path: str
    sha256: str


PUBLISHED_AGENTS = {
    "pong": PublishedAgent(
        "pong-v4/model.40.tar", "7d9f2bfece0c1a16734bb42f920db65a09362cb53403985f927a9b1b2096a495"
    ),
    "space_invaders": PublishedAgent(
        "spaceinvaders-v4/model.40.tar",
        "01bd5946f34f51a9c8e285f89262c7d5cb53c29c373afec1fc4645750a3f7ea8",
    ),
}
"""Those of baby-a3c (Greydanus, Apache-2.0), which were trained as the paper's were."""
