"""contrastlab prune."""

import shutil
from argparse import Namespace
from pathlib import Path

from contrastlab.config.load import PROJECT, preset_files
from contrastlab.config.sources import command_line_settings
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.graph import LARGE_FOLDERS
from contrastlab.jobs.names import NAME
from contrastlab.pipeline.build import Build
from contrastlab.pipeline.folder import SCRATCH_MARK, lock_folder
from contrastlab.pipeline.history import HISTORY_FILE, read_history, superseded
from contrastlab.pipeline.outdated import holds_no_work, name_today
from contrastlab.storage.files import RESULTS
from contrastlab.storage.locks import is_held

LOCKS = ".*.lock"  # every job leaves one, so a folder without any is not ours
NARROWING = ("games", "slots", "table3")


def prune(options: Namespace) -> None:
    used = _used(options)
    today = {
        path: name_today(path)
        for kind in LARGE_FOLDERS
        for path in sorted((RESULTS / kind).glob("*"))
        if path.name not in used and NAME.fullmatch(path.name)
        # A job of another working folder may be running on a shared scratch disk.
        if (locks := list(path.rglob(LOCKS))) and not any(map(is_held, locks))
    }
    corrected = {one.path: one.why for one in superseded({*used, *today.values()})}
    others = [path for path in today if path not in corrected]
    unused = [
        path
        for path in others
        if not (path.parent.is_symlink() or (RESULTS / SCRATCH_MARK).exists())
        if today[path] != path.name or holds_no_work(path)
    ]
    if unused:
        _list_or_remove(unused, "unused", options.remove, "--remove")
    else:
        print("Nothing is unused.")
    if reusable := [path for path in others if path not in unused]:
        print("\nOther settings, or another folder on the same scratch disk, could reuse these:")
        remove = options.remove and options.reusable
        _list_or_remove(reusable, "not in use here", remove, "--remove --reusable")
    for why in dict.fromkeys(corrected.values()):
        print(f"\nSuperseded by a correction: {why}")
        paths, remove = [path for path in corrected if corrected[path] == why], options.superseded
        _list_or_remove(paths, "superseded", options.remove and remove, "--remove --superseded")


def _list_or_remove(paths: list[Path], state: str, remove: bool, flags: str) -> None:
    sizes = [sum(f.stat().st_size for f in [p, *p.rglob("*")] if f.is_file()) for p in paths]
    for path, size in zip(paths, sizes, strict=True):
        print(f"{size / 1e6:10,.1f} MB  {path}")
    total = f"{len(paths)} result(s), {sum(sizes) / 1e9:.2f} GB"
    if not remove:
        print(f"{total}, are {state}. `contrastlab prune {flags}` deletes them for good.")
        return
    with lock_folder():
        for path in paths:
            path.unlink() if path.is_symlink() or path.is_file() else shutil.rmtree(path)
    print(f"Removed {total}.")


def _used(options: Namespace) -> set[str]:
    """Returns the names in use: by these settings, any preset, or an output's last builds."""
    wanted = [command_line_settings(options), *({"preset": name} for name in preset_files(PROJECT))]
    used = set[str]().union(*map(_names, wanted))
    recorded = {repr(given): (name, given) for name, given in read_history().settings.items()}
    for name, overrides in recorded.values():
        try:
            used |= _names(overrides)
        except ContrastlabError as error:
            raise ContrastlabError(
                f"cannot tell what the build {name!r} used ({error}): fix that, or take it "
                f"out of {HISTORY_FILE}"
            ) from error
    return used


def _names(overrides: dict[str, object]) -> set[str]:
    wider = {key: value for key, value in overrides.items() if key not in NARROWING}
    return {*Build(overrides).graph.specs, *Build(wider).graph.specs}
