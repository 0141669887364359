"""A pack: one seed's weights, curves and scores in a zip file, with the settings of its data."""

import json
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import Format, atomic_write
from contrastlab.storage.sharing import shareable_bytes

PACK = Format("contrastlab.pack", 1)
INDEX = "pack.json"
WEIGHTS = ("model.pt", "encoder.pt")
LOADED = (*WEIGHTS, "loss.csv", "validation.csv")
MAX_UNPACKED_GB = 4


def write_pack(
    path: Path, folder: Path, settings: Mapping[str, Any], about: Mapping[str, Any]
) -> None:
    """`folder` is a seed's. Its logs are left out, as they hold the machine's paths."""
    files = [
        f
        for f in sorted(folder.glob("[!.]*"))
        if f.suffix in (".csv", ".json") and not f.is_symlink()
    ]
    files += [folder / name for name in WEIGHTS if (folder / name).exists()]
    with atomic_write(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as pack:
        pack.writestr(INDEX, json.dumps({**PACK.header, **about}, indent=2) + "\n")
        pack.writestr("contrastlab.yaml", yaml.safe_dump(dict(settings), sort_keys=False))
        for file in files:
            pack.writestr(file.name, shareable_bytes(file))


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Gives a temporary folder with a pack's weights and curves. Any other path is given back."""
    if not _is_pack(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as pack:
                _extract(pack, path, folder)
        except (zipfile.BadZipFile, zlib.error, ValueError, AttributeError, EOFError) as error:
            raise ContrastlabError(f"{path} is damaged: export or fetch it again") from error
        try:
            yield Path(folder)
        except ContrastlabError as error:
            raise ContrastlabError(str(error).replace(folder, str(path))) from error


def _is_pack(path: Path) -> bool:
    """A file of weights is a zip file too, and may have any name."""
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as pack:
        return INDEX in pack.namelist()
    return False


def _extract(pack: zipfile.ZipFile, path: Path, folder: str) -> None:
    if sum(member.file_size for member in pack.infolist()) > MAX_UNPACKED_GB * 1e9:
        raise ContrastlabError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_GB} GB")
    PACK.check(json.loads(pack.read(INDEX)), path)
    pack.extractall(folder, [name for name in LOADED if name in pack.namelist()])
