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

from contrastlab.config.custom import (
    CustomFunction,
    changed_during_build,
    function_digest,
    local_modules,
)
from contrastlab.config.load import PACKAGE
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log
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
        if function_digest(path, custom.name) != custom.code:
            raise ContrastlabError(changed_during_build(custom.file))
        sys.path[:0] = [str(path.parent), str(Path.cwd())]  # where its digest looks for imports
        imported = set(sys.modules)
        # Every job then gets the same random constants, and the file cannot replace a run's seed.
        with _errors_with_location(custom.file, custom.name), seeded(0):
            defined = runpy.run_path(custom.file, run_name=path.stem)[custom.name]
        _warn_of_untracked(path, sys.modules.keys() - imported)
        return cls(partial(defined, **custom.options), custom.file, custom.name)

    @classmethod
    def of(cls, call: Callable[..., Any]) -> Self:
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
    def running(self, torch_generator_is_saved: bool = True) -> Iterator[None]:
        """Locates errors in the block, and refuses random draws that could not be repeated."""
        before = _global_random_state(with_torch=not torch_generator_is_saved)
        seed = torch.initial_seed()
        with self.located():
            yield
            if torch_generator_is_saved and torch.initial_seed() != seed:
                raise ContrastlabError("do not seed PyTorch: each run has a seed of its own")
        if _global_random_state(with_torch=not torch_generator_is_saved) != before:
            raise ContrastlabError(
                f"{self.file}:{self.name} draws from a global random generator, so its runs "
                "could be neither repeated nor resumed: draw with torch, and pass generator=rng"
            )


def _warn_of_untracked(path: Path, modules: Iterable[str]) -> None:
    """Finds helpers that only running the file shows, as when it extends sys.path."""
    names = (vars(sys.modules[module]).get("__file__") for module in modules)
    for file in sorted({Path(name).resolve() for name in names if name} - local_modules(path)):
        installed = "site-packages" in file.parts or file.is_relative_to(PACKAGE)
        if file.is_relative_to(Path.cwd()) and file.exists() and not installed:
            log.warning("editing %s reruns nothing: put it beside %s, and import it", file, path)


def unbound(call: Any) -> Any:
    """Returns the function or class inside a functools.partial."""
    return call.func if isinstance(call, partial) else call


def load_function(custom: CustomFunction) -> Callable[..., Any]:
    """Returns a sampler or view builder, which must draw only from its own generator."""
    code = UserCode.load(custom)

    def call(*arguments: Any) -> Any:
        with code.running(torch_generator_is_saved=False):
            return code.call(*arguments)

    return call


@contextmanager
def classes_of(custom: CustomFunction | None) -> Iterator[object]:
    """Keeps the classes of the user's file defined in the block, so that a model can be loaded."""
    code = UserCode.load(custom) if custom else None
    yield code


def describe(value: object) -> str:
    """Says what a user's code returned, for an error message."""
    if isinstance(value, torch.Tensor):
        return f"a {str(value.dtype).removeprefix('torch.')} tensor of shape {tuple(value.shape)}"
    return "None" if value is None else f"a {type(value).__name__}"


def _global_random_state(with_torch: bool) -> tuple[object, ...]:
    torch_states = [torch.get_rng_state()] if with_torch else []
    if with_torch and torch.cuda.is_initialized():
        torch_states.append(torch.cuda.get_rng_state())  # kept on the host, so nothing waits
    numpy_state = np.random.get_state(legacy=False)["state"]  # noqa: NPY002
    return (
        random.getstate(),
        [state.numpy().tobytes() for state in torch_states],
        np.append(*numpy_state.values()).tobytes(),
    )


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
