"""Lists and hashes a user's files, so that results are named by their content."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import write_text

DIGESTS = Path(".snakemake/contrastlab/digests")
MIN_CACHED_BYTES = 20 * 10**6
MAX_FILES = 2 * 10**6


def files_in(folder: Path) -> list[Path]:
    """Returns the folder's files recursively, through links, except hidden ones."""
    listed, count = [], 0
    for name, folders, names in os.walk(folder, followlinks=True):
        if (here := Path(name)).is_symlink() and any(map(here.samefile, here.parents)):
            raise ContrastlabError(f"{here} links to a folder that it is in")
        folders[:] = [one for one in folders if not one.startswith(".")]
        listed.append((here, names))  # making paths is slow, so it waits for the limit's check
        if (count := count + len(names)) > MAX_FILES:
            raise ContrastlabError(f"{folder} holds more than the limit of {MAX_FILES:,} files")
    files = [here / one for here, names in listed for one in names if not one.startswith(".")]
    for path in (path for path in files if not path.exists()):
        raise ContrastlabError(f"{path} links to {path.readlink()}, which is missing")
    return sorted(files)


def content_hash(path: Path) -> str:
    """Returns a hash of a file or folder. Large ones are cached, as every parse needs the hash."""
    files = files_in(path) if path.is_dir() else [path]
    file_stats = [
        (str(file.resolve()), file.stat().st_size, file.stat().st_ctime_ns) for file in files
    ]
    cache_file = DIGESTS / hashlib.sha256(repr(file_stats).encode()).hexdigest()
    if cache_file.exists():
        return cache_file.read_text()
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as opened:
            own = hashlib.file_digest(opened, "sha256").hexdigest()
        digest.update(ascii((file.relative_to(path).as_posix(), own)).encode())
    if sum(size for _, size, _ in file_stats) >= MIN_CACHED_BYTES:
        with suppress(OSError):  # another job may be writing the same file
            write_text(cache_file, digest.hexdigest())
    return digest.hexdigest()
