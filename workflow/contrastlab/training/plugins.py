"""Runs the user's sampler or view builder, and says where it goes wrong."""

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

from contrastlab.config.custom import CustomFunction, changed_during_build, code_of
from contrastlab.errors import ContrastlabError


def load_function(own: CustomFunction) -> Callable[..., Any]:
    path = Path(own.file)
    if code_of(path, own.name) != own.code:
        raise ContrastlabError(changed_during_build(own.file))
    sys.path.insert(0, str(path.parent))  # as for a script
    with _located(own):
        function = partial(runpy.run_path(own.file)[own.name], **own.options)

    def call(*arguments: Any) -> Any:
        before = _global_random_state()
        with _located(own):
            result = function(*arguments)
        if _global_random_state() != before:
            raise ContrastlabError(
                f"{own.file}:{own.name} draws from a global random generator, so its runs could "
                "be neither repeated nor resumed: draw with torch, and pass generator=rng"
            )
        return result

    return call


def _global_random_state() -> tuple[bytes, bytes]:
    numpys = np.random.get_state(legacy=False)["state"]  # noqa: NPY002
    return torch.get_rng_state().numpy().tobytes(), np.append(*numpys.values()).tobytes()


@contextmanager
def _located(own: CustomFunction) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == own.file]
        place = own.file + (lines[-1] if lines else f":{own.name}")
        raise ContrastlabError(f"{place}: {type(error).__name__}: {error}") from error
