"""Zip files for sharing: a pack holds one seed's model, and a bundle one experiment."""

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
from contrastlab.storage.sharing import shareable_bytes, without_folders

PACK = Format("contrastlab.pack", 1)
BUNDLE = Format("contrastlab.bundle", 1)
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
    with new_zip(path, PACK, about, settings) as pack:
        for file in files:
            pack.writestr(file.name, shareable_bytes(file))


@contextmanager
def new_zip(
    path: Path, kind: Format, about: Mapping[str, Any], settings: Mapping[str, Any]
) -> Iterator[zipfile.ZipFile]:
    if path.suffix.lower() != ".zip":
        raise ContrastlabError(f"the file's name must end in .zip, and {path} does not")
    if path.exists():
        raise ContrastlabError(f"{path} exists: move it away, or choose another name")
    with atomic_write(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as new:
        new.writestr(_index_of(kind), json.dumps({**kind.header, **about}, indent=2) + "\n")
        new.writestr("contrastlab.yaml", yaml.safe_dump(without_folders(settings), sort_keys=False))
        yield new


@contextmanager
def unpacked(path: Path, kind: Format = PACK) -> Iterator[Path]:
    """Gives a temporary folder with a pack's model or a bundle's record, or else `path` itself."""
    if not _is_of_kind(path, kind):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                _extract(archive, path, kind, folder)
        except (zipfile.BadZipFile, zlib.error, ValueError, AttributeError, EOFError) as error:
            raise ContrastlabError(f"{path} is damaged: export or fetch it again") from error
        try:
            yield Path(folder, "record" * (kind == BUNDLE))
        except ContrastlabError as error:
            raise ContrastlabError(str(error).replace(folder, str(path))) from error


def _index_of(kind: Format) -> str:
    return f"{kind.name.partition('.')[2]}.json"


def _is_of_kind(path: Path, kind: Format) -> bool:
    """A file of weights is a zip file too, and may have any name."""
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return _index_of(kind) in archive.namelist()
    return False


def _extract(archive: zipfile.ZipFile, path: Path, kind: Format, folder: str) -> None:
    wanted = [
        member
        for member in archive.infolist()
        if member.filename in LOADED or member.filename.startswith("record/")
    ]
    if (
        sum(one.file_size for one in (*wanted, archive.getinfo(_index_of(kind))))
        > MAX_UNPACKED_GB * 1e9
    ):
        raise ContrastlabError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_GB} GB")
    kind.check(json.loads(archive.read(_index_of(kind))), path)
    archive.extractall(folder, wanted)
