"""Measures a row. The plain and tuned runs alternate, so that the machine's load affects both."""

import multiprocessing
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple, cast

import numpy as np
import torch

from contrastlab.benchmark import worker
from contrastlab.benchmark.work import BenchmarkRow, Setup, Steps
from contrastlab.config.machine import START_METHOD, tune_allocator
from contrastlab.config.schema import Settings
from contrastlab.config.sections import Device
from contrastlab.errors import ContrastlabError
from contrastlab.training.device import CPU


class Measurement(NamedTuple):
    row: str
    plain_seconds: float
    tuned_seconds: float
    ratio: float
    floor_seconds: float
    """The tuned side's products at the device's best rate or, for collecting, the bare emulator."""
    plain_peak_mb: int
    tuned_peak_mb: int
    errors: dict[str, float]


def measure(
    row: BenchmarkRow, settings: Settings, episodes: Path, device: Device, repeats: int
) -> Measurement:
    with fresh_process() as plain, fresh_process() as tuned:
        processes = plain, tuned
        for process in processes:
            process.submit(worker.start, row, settings, episodes, process is tuned, device).result()
        plain.submit(worker.take_weights, tuned.submit(worker.warm_up).result()).result()

        seconds, rates = [], []
        for seed in range(repeats):
            seconds.append(
                [process.submit(worker.seconds_of_run, seed).result() for process in processes]
            )
            rates.append(tuned.submit(worker.operations_per_second).result())
            if seed == 0:
                found = errors(*(process.submit(worker.results).result() for process in processes))
        plain_peak, tuned_peak = (process.submit(worker.peak_mb).result() for process in processes)
        slow, fast = map(median, zip(*seconds, strict=True))
        floor = slow
        if row.kind != "collect":
            floor = tuned.submit(worker.operations).result() / median(rates)
    return Measurement(row.name, slow, fast, slow / fast, floor, plain_peak, tuned_peak, found)


def errors(right: worker.NamedArrays, found: worker.NamedArrays) -> dict[str, float]:
    """Returns the relative distance for numbers, and the share that differ for labels."""
    return {
        name: float(
            np.linalg.norm(found[name] - array) / np.linalg.norm(array)
            if array.dtype.kind == "f"
            else np.mean(found[name] != array)
        )
        for name, array in right.items()
    }


# Several times what rounding gives on a CPU. They have not been tried against a GPU.
LIMITS = {
    "float32": {"loss": 1e-4, "gradient": 2e-2},
    "tf32": {"loss": 5e-3, "gradient": 0.1},
    "bfloat16": {"loss": 2e-2, "gradient": 0.3},
}
COMPARED_BATCH = 128  # a whole one would take the CPU 20 s


class Agreement(NamedTuple):
    row: str
    errors: dict[str, float]
    waits: bool
    """For the device, inside a step."""
    passed: bool
    precision: str
    seconds: float
    """Of a whole step."""


def agreement(
    row: BenchmarkRow, settings: Settings, episodes: Path, device: torch.device
) -> Agreement:
    """Compares a step on `device` with a dense one on the CPU, at equal weights and batch."""
    exact = settings.model_copy(update={"precision": "float32", "compute": "dense"})
    cpu, other = (
        cast(Steps, row.make(Setup(chosen, episodes, True, place)))
        for chosen, place in [(exact, CPU), (settings, device)]
    )
    other.warm_up()
    cpu.module.load_state_dict(other.module.state_dict())
    for steps in (cpu, other):
        steps.run(0, batch_size=min(steps.batch_size, COMPARED_BATCH))
    found = errors(*(worker.as_arrays(steps.results()) for steps in (cpu, other)))
    waits = False
    seconds = min(worker.seconds_of(partial(other.run, seed), device) for seed in (1, 2))
    if device.type == "cuda":
        with counting_waits(counts := list[int]()):
            other.run(1)
        waits = any(counts)
        torch.cuda.empty_cache()  # for the processes that are timed next
    close = all(error <= LIMITS[settings.precision][name] for name, error in found.items())
    return Agreement(row.name, found, waits, close and not waits, settings.precision, seconds)


@contextmanager
def counting_waits(counts: list[int]) -> Iterator[None]:
    """Appends how often the block made the host wait for the GPU."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")
    counts.append(sum("called a synchronizing" in str(one.message) for one in caught))


@contextmanager
def fresh_process() -> Iterator[ProcessPoolExecutor]:
    tune_allocator()
    context = multiprocessing.get_context(START_METHOD)
    context.set_forkserver_preload(["torch"])
    try:
        with ProcessPoolExecutor(1, context) as process:
            yield process
    except BrokenProcessPool as error:
        raise ContrastlabError("a measuring process was killed: it may need more memory") from error
