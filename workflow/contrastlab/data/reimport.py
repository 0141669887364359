"""Checks that data which an earlier release imported is what today's readers make of its source."""

import tempfile
from pathlib import Path

from contrastlab.data.collect import collect_episodes
from contrastlab.data.reader import read_checksum
from contrastlab.data.writer import stream_episodes
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.specs import ImportedFramesSpec, ImportSpec
from contrastlab.storage.files import mark_of_import


def check_import(spec: ImportSpec | ImportedFramesSpec, stored: Path) -> None:
    """Renaming all imports instead would train everything again that was read rightly."""
    with tempfile.TemporaryDirectory(dir=stored.parent) as folder:
        stream_episodes(again := Path(folder, stored.name), collect_episodes(spec))
        if read_checksum(again) != read_checksum(stored):
            raise ContrastlabError(
                f"an earlier release misread {spec.file.path} into {stored}, so its runs are "
                "wrong. Add `read_again: true` to its entry of `datasets`, which makes new ones"
            )
    mark_of_import(stored).touch()
