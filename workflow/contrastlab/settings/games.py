"""The emulator's games, found without loading it."""

from difflib import get_close_matches
from functools import cache
from importlib.util import find_spec
from pathlib import Path

FOR_SEVERAL_PLAYERS = {"combat", "joust", "maze_craze", "warlords"}


@cache
def emulated_games() -> list[str]:
    spec = find_spec("ale_py")
    files = Path(spec.origin).parent.glob("roms/*.bin") if spec and spec.origin else ()
    return sorted({file.stem for file in files} - FOR_SEVERAL_PLAYERS)


def unknown_data(name: str, known: list[str]) -> str:
    close = get_close_matches(name.lower(), known, n=1)
    mend = f"did you mean {close[0]}?" if close else "name a game, or an entry of `datasets`"
    return f"unknown data set {name!r}; {mend}"
