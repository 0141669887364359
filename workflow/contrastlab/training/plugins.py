"""Loads a custom sampler or view builder, and reports its errors with file and line."""

import random
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from contrastlab.config.custom import CustomFunction, changed_during_build, function_digest
from contrastlab.errors import ContrastlabError


def load_function(custom: CustomFunction) -> Callable[..., Any]:
    path = Path(custom.file)
    if function_digest(path, custom.name) != custom.code:
        raise ContrastlabError(changed_during_build(custom.file))
    sys.path.insert(0, str(path.parent))  # so that it can import files next to it
    with _errors_with_location(custom):
        function = partial(runpy.run_path(custom.file)[custom.name], **custom.options)

    def call(*arguments: Any) -> Any:
        before = _global_random_state()
        with _errors_with_location(custom):
            result = function(*arguments)
        if _global_random_state() != before:
            raise ContrastlabError(
                f"{custom.file}:{custom.name} draws from a global random generator, so its runs "
                "could be neither repeated nor resumed: draw with torch, and pass generator=rng"
            )
        return result

    return call


def _global_random_state() -> tuple[object, ...]:
    numpy_state = np.random.get_state(legacy=False)["state"]  # noqa: NPY002
    return (
        random.getstate(),
        torch.get_rng_state().numpy().tobytes(),
        np.append(*numpy_state.values()).tobytes(),
    )


@contextmanager
def _errors_with_location(custom: CustomFunction) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == custom.file]
        place = custom.file + (lines[-1] if lines else f":{custom.name}")
        raise ContrastlabError(f"{place}: {type(error).__name__}: {error}") from error
