"""Times the first steps of a real training, in a process of its own."""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook

from contrastlab.config.machine import peak_memory_mb, tune_allocator
from contrastlab.errors import ContrastlabError
from contrastlab.jobs.steps import code_of_step

MIN_STEPS = 3
MIN_SECONDS = 1.0


class Cost(NamedTuple):
    """The estimated cost of one job."""

    seconds: float
    memory_mb: float = 0
    disk_mb: float = 0
    cores: int = 1
    on_gpu: bool = False


class _StopTiming(Exception):
    pass


def training_cost(
    train: Callable[[], object],
    steps: float | Callable[[], float],
    device: torch.device,
    more_bytes: float = 0,
) -> Cost:
    """Times the first steps of `train`, extrapolates to `steps`, and adds `more_bytes` of data."""
    ends: list[float] = []
    weights: list[nn.Parameter] = []

    def stepped(optimizer: Optimizer, *_: Any) -> None:
        weights[:] = weights or optimizer.param_groups[0]["params"]
        torch.get_device_module(device).synchronize()
        ends.append(time.perf_counter())
        if len(ends) >= MIN_STEPS and ends[-1] - ends[0] >= MIN_SECONDS:
            raise _StopTiming

    began = time.perf_counter()
    with register_optimizer_step_post_hook(stepped), suppress(_StopTiming):
        train()
    each = median([later - earlier for earlier, later in pairwise(ends)] or [0])
    return Cost(
        seconds=ends[0] - began + max((steps() if callable(steps) else steps) - 1, 0) * each,
        memory_mb=peak_memory_mb() + more_bytes / 1e6,
        disk_mb=sum(weight.nbytes for weight in weights) / 1e6,
        cores=torch.get_num_threads(),
        on_gpu=device.type == "cuda",
    )


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def start_seconds(step: str) -> float:
    """Returns how long a job takes to import what it needs, which is most of a small job."""
    modules = [name.partition(":")[0] for name in code_of_step(step)]
    imports = ", ".join(["contrastlab.pipeline.job_process", *modules])
    code = f"import gc; gc.disable(); import {imports}; gc.freeze()"
    return seconds_of(lambda: subprocess.run([sys.executable, "-c", code], check=True))


def weights_mb(module: nn.Module) -> float:
    return sum(parameter.nbytes for parameter in module.parameters()) / 1e6


@contextmanager
def fresh_process() -> Iterator[ProcessPoolExecutor]:
    tune_allocator()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch"])
    try:
        with ProcessPoolExecutor(1, context) as process:
            yield process
    except BrokenProcessPool as error:
        raise ContrastlabError("a measuring process was killed: it may need more memory") from error
