"""Takes seeds from a record in place of training them. A run's name covers all of its settings."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from contrastlab.pipeline.build import Build
from contrastlab.pipeline.folder import lock_folder
from contrastlab.records.corrections import carry_over
from contrastlab.records.record import INDEX, files_in_record, read_record
from contrastlab.storage.files import RESULTS, write_bytes


def take_recorded(build: Build, names: Iterable[str], record: Path) -> int:
    """Returns how many seeds of these outputs it took. One that was begun here is left alone."""
    taken = 0
    with tempfile.TemporaryDirectory() as folder, lock_folder():
        for name in (INDEX, *files_in_record(read_record(record))):
            (copy := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(record / name, copy)
        carry_over(Path(folder), build.graph.specs)
        held = {k: group for part in read_record(Path(folder)) for k, group in part.files.items()}
        for row in (row for name in names for row in build.output(name).rows):
            for scores in filter(None, map(row.paths, row.seeds)):
                seed = Path(scores[0]).parent
                if held.keys() >= {*scores} and not (RESULTS / seed).exists():
                    files = {file for one in scores for file in (one, *held[one])}
                    # The scores come last, as they say that the seed is finished.
                    for file in sorted(files, key=scores.__contains__):
                        if Path(file).is_relative_to(seed):
                            write_bytes(RESULTS / file, Path(folder, file).read_bytes())
                    taken += 1
    return taken
