"""Loads a user's function or class, and reports its errors with file and line."""

import inspect
import random
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from contrastlab.config.custom import CustomFunction, changed_during_build
from contrastlab.config.load import PACKAGE
from contrastlab.config.user_code import dependencies_of, is_installed
from contrastlab.errors import ContrastlabError
from contrastlab.training.loop import seeded


class UserCode(NamedTuple):
    call: Callable[..., Any]
    """The function or class, with its options bound."""
    file: str
    name: str

    @classmethod
    def load(cls, custom: CustomFunction) -> Self:
        """Runs the user's file, which must be as it was when the build began."""
        path = Path(custom.file)
        if (needs := dependencies_of(path, custom.name, custom.options)).digest() != custom.code:
            others = "".join(f", or {file}," for file in needs.files)
            raise ContrastlabError(changed_during_build(custom.file + others))
        imported, searched = set(sys.modules), set(sys.path)
        sys.path[:0] = [str(path.parent), str(Path.cwd())]  # where its digest looks for imports
        # Every job then gets the same random constants, and the file cannot replace a run's seed.
        with _errors_with_location(custom.file, custom.name), seeded(0):
            defined = runpy.run_path(custom.file, run_name=path.stem)[custom.name]
        added = {Path(folder).resolve() for folder in {*sys.path} - searched}
        _require_tracked(path, sys.modules.keys() - imported, added, [*needs.code, *needs.files])
        return cls(partial(defined, **custom.options), custom.file, custom.name)

    @classmethod
    def of(cls, call: Any) -> Self:
        """Wraps code that was passed from Python."""
        defined = unbound(call)
        file = "your code"
        with suppress(TypeError, OSError):  # a class from a notebook has no file
            file = inspect.getfile(defined)
        return cls(call, file, getattr(defined, "__name__", type(defined).__name__))

    def located(self) -> AbstractContextManager[None]:
        """Returns a context whose errors name this file, and the line if it is known."""
        return _errors_with_location(self.file, self.name)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Locates errors in the block, and refuses random draws that could not be repeated."""
        before, seed = _unsaved_random_state(), torch.initial_seed()
        with self.located():
            yield
            if torch.initial_seed() != seed:
                raise ContrastlabError("do not seed PyTorch: each run has a seed of its own")
        if _unsaved_random_state() != before:
            raise ContrastlabError(
                f"{self.file}:{self.name} draws from a global random generator, so its runs "
                "could be neither repeated nor resumed: draw with torch, and pass generator=rng"
            )


def _require_tracked(
    path: Path, modules: Iterable[str], folders: set[Path], tracked: Iterable[Path]
) -> None:
    """Refuses a helper in these folders that only running the file has shown."""
    names = (vars(sys.modules[name]).get("__file__") for name in modules if name[0] != "_")
    files = {Path(name).resolve() for name in names if name and name.endswith(".py")}
    for file in sorted(files - {one.resolve() for one in tracked}):
        top = file.parent if file.stem == "__init__" else file
        if top.parent in folders and file.exists() and top != PACKAGE and not is_installed(top):
            raise ContrastlabError(
                f"{path} imports {file} in such a way that editing it would rerun nothing: import "
                "it by name, from the same folder or from one on PYTHONPATH"
            )


def unbound(call: Any) -> Any:
    """Returns the function or class inside a functools.partial."""
    return call.func if isinstance(call, partial) else call


def describe(value: object) -> str:
    """Says what a user's code returned, for an error message."""
    if isinstance(value, torch.Tensor):
        return f"a {str(value.dtype).removeprefix('torch.')} tensor of shape {tuple(value.shape)}"
    return "None" if value is None else f"a {type(value).__name__}"


def _unsaved_random_state() -> tuple[object, ...]:
    numpy_state = np.random.get_state(legacy=False)["state"]  # noqa: NPY002
    return random.getstate(), np.append(*numpy_state.values()).tobytes()


@contextmanager
def _errors_with_location(file: str, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == file]
        place = file + (lines[-1] if lines else f":{name}")
        kind = "" if isinstance(error, ContrastlabError) else f"{type(error).__name__}: "
        raise ContrastlabError(f"{place}: {kind}{error}") from error
