"""contrastlab prune."""

import re
import shutil
from argparse import Namespace
from pathlib import Path

from contrastlab.commands.options import overrides_of
from contrastlab.errors import ContrastlabError
from contrastlab.settings.load import PROJECT, preset_files
from contrastlab.workspace.build import Build
from contrastlab.workspace.folder import LARGE, RESULTS, claim
from contrastlab.workspace.history import PATH, read_history

NAMED = re.compile(r".+-[0-9a-f]{10}")
LOCKS = ".*.lock"  # every job leaves one, so a folder without any is not ours
NARROWING = ("games", "slots", "table3")


def prune(options: Namespace) -> None:
    found = [path for kind in LARGE for path in sorted((RESULTS / kind).glob("*"))]
    used = _used(options)
    unused = [p for p in found if p not in used and NAMED.fullmatch(p.name) and any(p.rglob(LOCKS))]
    if not unused:
        print("Nothing is unused.")
        return

    sizes = [sum(f.stat().st_size for f in path.rglob("*") if f.is_file()) for path in unused]
    for path, size in zip(unused, sizes, strict=True):
        print(f"{size / 1e6:10,.1f} MB  {path}")
    total = f"{len(unused)} folder(s), {sum(sizes) / 1e9:.2f} GB"
    if not options.remove:
        print(f"{total}, are unused. `contrastlab prune --remove` deletes them for good.")
        return
    with claim():
        for path in unused:
            path.unlink() if path.is_symlink() else shutil.rmtree(path)
    print(f"Removed {total}.")


def _used(options: Namespace) -> set[Path]:
    """By these settings, by any preset, or by an output's last builds; for all games and slots."""
    wanted = [overrides_of(options), *({"preset": name} for name in preset_files(PROJECT))]
    used = set[Path]().union(*map(_folders, wanted))
    recorded = {repr(given): (name, given) for name, given in read_history().settings.items()}
    for name, overrides in recorded.values():
        try:
            used |= _folders(overrides)
        except ContrastlabError as error:
            raise ContrastlabError(
                f"cannot tell what the build {name!r} used ({error}): mend that, or take it "
                f"out of {PATH}"
            ) from error
    return used


def _folders(overrides: dict[str, object]) -> set[Path]:
    wider = {key: value for key, value in overrides.items() if key not in NARROWING}
    return Build(overrides).folders() | Build(wider).folders()
