"""Carries a record's scores over the corrections that leave them comparable with new ones."""

import re
from collections.abc import Iterable
from pathlib import Path

from contrastlab.jobs.names import renamings
from contrastlab.records.record import INDEX, Record, files_in_record, read_record, write_record
from contrastlab.storage.files import write_bytes


def carry_over(folder: Path, names: Iterable[str]) -> None:
    """Gives recorded results today's `names`, so that new seeds join their rows.

    A record has no weights to score again. Each file keeps its content and its format's version.
    """
    renamed = {one.old: one.current for name in names for one in renamings(name) if one.comparable}
    if not (renamed and (folder / INDEX).exists()):
        return
    pattern = re.compile("|".join(map(re.escape, renamed)))

    def today(text: str) -> str:
        return pattern.sub(lambda at: renamed[at[0]], text)

    before = read_record(folder)
    after = [Record.model_validate_json(today(part.model_dump_json())) for part in before]
    if after != before:
        moved = [name for name in files_in_record(before) if today(name) != name]
        for name in moved:
            write_bytes(folder / today(name), (folder / name).read_bytes())
        write_record(folder, after)
        for name in moved:
            (folder / name).unlink()
