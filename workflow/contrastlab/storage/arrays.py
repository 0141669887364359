"""Named arrays on disk, for figures to draw."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from contrastlab.errors import ContrastlabError
from contrastlab.storage.files import Format, atomic_write, require_file

ARRAYS = Format("contrastlab.arrays", 1)

Arrays = Mapping[str, NDArray[Any]]


def write_arrays(path: Path, arrays: Arrays) -> None:
    with atomic_write(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **ARRAYS.header, **arrays)


def read_arrays(path: Path) -> Arrays:
    require_file(path)
    try:
        with np.load(path) as file:
            ARRAYS.check(file, path)
            return {name: file[name] for name in file if name not in ARRAYS.header}
    except (BadZipFile, EOFError, ValueError) as error:
        raise ContrastlabError(f"{path} is damaged: delete it to make it again") from error
