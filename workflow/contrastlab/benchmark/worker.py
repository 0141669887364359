"""Runs the plain or the tuned implementation of a row, in a process of its own."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch.utils.flop_counter import FlopCounterMode

from contrastlab.benchmark.work import BenchmarkRow, Setup, Steps, Work
from contrastlab.config.machine import peak_memory_mb
from contrastlab.config.schema import Settings
from contrastlab.config.sections import Device
from contrastlab.training.device import choose_device, wide_products

# Arrays cross between processes as copies. Tensors would need shared memory, which may be small.
NamedArrays = dict[str, NDArray[Any]]

PRODUCT_SIZE = 1024

_work: Work
_device: torch.device
_for_life = ExitStack()


def start(
    row: BenchmarkRow, settings: Settings, episodes: Path, tuned: bool, device: Device
) -> None:
    global _work, _device
    _device = choose_device(device, settings.threads, settings.gpu_use)
    if tuned:
        _for_life.enter_context(wide_products(_device))
    _work = row.make(Setup(settings, episodes, tuned, _device))


def warm_up() -> NamedArrays:
    """Trains briefly, and returns the weights."""
    if not isinstance(_work, Steps):
        return {}
    _work.warm_up()
    return as_arrays(_work.module.state_dict())


def take_weights(weights: NamedArrays) -> None:
    if isinstance(_work, Steps):
        _work.module.load_state_dict({name: torch.from_numpy(w) for name, w in weights.items()})


def seconds_of_run(seed: int) -> float:
    return seconds_of(lambda: _work.run(seed), _device)


def results() -> NamedArrays:
    return as_arrays(_work.results())


def as_arrays(tensors: dict[str, torch.Tensor]) -> NamedArrays:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def operations() -> int:
    """Returns the floating-point operations in a run's products and convolutions."""

    def in_place(_: Any, left: Any, right: Any, **__: Any) -> int:
        return int(2 * left[0] * left[1] * right[1])

    with FlopCounterMode(display=False, custom_mapping={torch.ops.aten.addmm_: in_place}) as count:
        _work.run(seed=1)
    return int(count.get_total_flops())


def operations_per_second() -> float:
    """Returns the rate of a large float32 product, which is the device's fastest work."""
    size = PRODUCT_SIZE * (1 if _device.type == "cpu" else 8)
    matrix = torch.rand(size, size, device=_device)
    return 2 * size**3 / min(seconds_of(lambda: matrix @ matrix, _device) for _ in range(2))


def peak_mb() -> int:
    if _device.type == "cuda":
        return round(torch.cuda.max_memory_allocated(_device) / 1e6)
    return peak_memory_mb()


def seconds_of(work: Callable[[], object], device: torch.device) -> float:
    backend = torch.get_device_module(device)
    backend.synchronize()
    began = time.perf_counter()
    work()
    backend.synchronize()
    return time.perf_counter() - began
