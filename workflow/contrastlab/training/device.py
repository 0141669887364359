"""Chooses where a model runs, and moves data there.

Batches are always drawn on the CPU, so that they do not depend on the card or on where the data is.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from torch import Generator, Tensor

from contrastlab.config.machine import GpuUse
from contrastlab.config.sections import ComputeSettings, Device, Precision
from contrastlab.progress import log
from contrastlab.training.gpus import hide_gpus, open_gpu

CPU = torch.device("cpu")
DATA_SHARE = 0.4  # the most of a GPU's memory that data may take; training needs the rest


def choose_device(wanted: Device, threads: int, use: GpuUse | None = None) -> torch.device:
    """Selects and sets up the device. Also sets the CPU thread count, which affects rounding."""
    torch.set_num_threads(threads)
    if wanted == "cpu":
        hide_gpus()
        return CPU
    return open_gpu(use or GpuUse(), required=wanted == "cuda") or CPU


@contextmanager
def wide_products(device: torch.device) -> Iterator[None]:
    """On AMD's Zen 4 and later, sends matrix products to oneDNN, as MKL leaves AVX-512 unused.

    PyTorch does that only if it may round to bfloat16. Without AMX, oneDNN stays in float32.
    """
    cpu: Any = torch.backends.mkldnn
    has, gpu = torch.cpu.get_capabilities(), torch.backends.cuda
    is_zen = has.get("avx512_bf16") and not has.get("amx_tile")
    before = cpu.matmul.fp32_precision, gpu.matmul.fp32_precision
    if not (device == CPU and is_zen and {*before} <= {"none", "ieee"}):
        yield
        return
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")
        cpu.matmul.fp32_precision, gpu.matmul.fp32_precision = before


def place_data(data: Tensor, device: torch.device) -> Tensor:
    """Moves `data` to the device if it fits."""
    if device.type == "cuda":
        total: int = torch.cuda.get_device_properties(device).total_memory
        if data.nbytes > DATA_SHARE * total:
            log.info("the data does not fit on the GPU, so each batch is copied there")
            return data
    return data.to(device)


def take(data: Tensor, rows: Tensor, device: torch.device) -> Tensor:
    """Returns `data[rows]` on `device`, wherever the two are."""
    taken = data.index_select(0, to_device(rows, data.device).flatten())
    return to_device(taken, device).view(*rows.shape, *data.shape[1:])


def to_device(batch: Tensor, device: torch.device) -> Tensor:
    """Like `batch.to(device)`, but copies to a GPU asynchronously."""
    if batch.device.type == "cpu" and device.type == "cuda":
        return batch.contiguous().pin_memory().to(device, non_blocking=True)
    return batch.to(device)


def generator_on(device: torch.device, rng: Generator) -> Generator:
    """Returns `rng` on a CPU, and elsewhere a generator that is seeded from it."""
    if device == rng.device:
        return rng
    return torch.Generator(device).manual_seed(int(torch.randint(2**32, (), generator=rng)))


def as_floats(pixels: Tensor) -> Tensor:
    """Scales uint8 pixels to [0, 1]. Floats are taken to be in that range already."""
    return pixels.to(torch.get_default_dtype()) if pixels.is_floating_point() else pixels / 255


def can_use_fast_path(arithmetic: ComputeSettings, device: torch.device) -> bool:
    """The fast path is CPU-only: finding repeated patches would force GPU synchronisation."""
    return arithmetic.allows_fast_path and device.type == "cpu"


def autocast_convolutions(
    precision: Precision, device: torch.device
) -> AbstractContextManager[object]:
    """Returns an autocast context for convolutions. Other layers stay in float32 for accuracy."""
    if precision != "bfloat16":
        return torch.autocast("cpu", enabled=False)
    return torch.autocast(device.type, torch.bfloat16)
