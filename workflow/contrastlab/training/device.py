"""Chooses where a model runs."""

import os
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout
from torch import Tensor

from contrastlab.config.machine import JOBS_PER_GPU, NO_GPU
from contrastlab.config.sections import ComputeSettings, Device, Precision
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log

_gpu_locks: list[BaseFileLock] = []  # GPU locks, kept until the process exits


def choose_device(wanted: Device, threads: int) -> torch.device:
    """Selects and sets up the device. Also sets the CPU thread count, which affects rounding."""
    torch.set_num_threads(threads)
    if wanted == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # or Adam would initialise CUDA
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if wanted == "cuda":
            raise ContrastlabError(NO_GPU)
        return torch.device("cpu")
    # cuDNN would otherwise convolve in TF32, with 10 bits of mantissa.
    torch.backends.cudnn.allow_tf32 = False
    number = 0
    if JOBS_PER_GPU in os.environ:
        gpus = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
        folder = Path(tempfile.gettempdir(), f"contrastlab-{os.getuid()}")
        number = claim_gpu([str(card.uuid) for card in gpus], int(os.environ[JOBS_PER_GPU]), folder)
    torch.cuda.set_device(number)
    return torch.device("cuda", number)


def claim_gpu(gpus: list[str], max_jobs: int, folder: Path) -> int:
    """Waits until a GPU has room for a job, and returns its index. Idle GPUs are used first."""
    logged = False
    while True:
        for seat in range(max_jobs):
            for number, card in enumerate(gpus):
                lock = FileLock(folder / f"{card}-{seat}.lock")
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    continue
                _gpu_locks.append(lock)
                return number
        if not logged:
            log.info("waiting: every GPU is already running %d job(s) (jobs_per_gpu)", max_jobs)
        logged = True
        time.sleep(1)


CPU = torch.device("cpu")
DATA_SHARE = 0.4  # the most of a job's GPU memory that data may take; training needs the rest


def place_data(data: Tensor, device: torch.device) -> Tensor:
    """Moves `data` to the device if it fits. Batches are then sampled where the data is."""
    if device.type == "cuda" and data.nbytes > DATA_SHARE * _gpu_memory_per_job(device):
        log.info("the data does not fit on the GPU, so each batch is copied there")
        return data
    return data.to(device)


def _gpu_memory_per_job(device: torch.device) -> float:
    """Returns total GPU memory / jobs per GPU. Free memory would depend on the other jobs."""
    total: int = torch.cuda.get_device_properties(device).total_memory
    return total / int(os.getenv(JOBS_PER_GPU, 1))


def to_device(batch: Tensor, device: torch.device) -> Tensor:
    """Like `batch.to(device)`, but copies to a GPU asynchronously."""
    if batch.device.type == "cpu" and device.type == "cuda":
        return batch.pin_memory().to(device, non_blocking=True)
    return batch.to(device)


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
    if precision == "float32":
        return torch.autocast("cpu", enabled=False)
    return torch.autocast(device.type, torch.bfloat16)
