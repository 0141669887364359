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
from contrastlab.config.sections import Arithmetic, Device, Precision
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log

_held: list[BaseFileLock] = []  # until the process ends, however it does


def choose_device(wanted: Device, threads: int) -> torch.device:
    """Also sets the process up for it, and fixes the CPU threads, on which rounding depends."""
    torch.set_num_threads(threads)
    if wanted == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Adam opens any GPU that it can see
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if wanted == "cuda":
            raise ContrastlabError(NO_GPU)
        return torch.device("cpu")
    # cuDNN would otherwise convolve in TF32, with 10 bits of mantissa.
    torch.backends.cudnn.allow_tf32 = False
    number = 0
    if JOBS_PER_GPU in os.environ:
        cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
        folder = Path(tempfile.gettempdir(), f"contrastlab-{os.getuid()}")
        number = claim_gpu(
            [str(card.uuid) for card in cards], int(os.environ[JOBS_PER_GPU]), folder
        )
    torch.cuda.set_device(number)
    return torch.device("cuda", number)


def claim_gpu(cards: list[str], seats: int, folder: Path) -> int:
    """Wait for one of the cards' seats, and give its card's number. Idle cards fill first."""
    told = False
    while True:
        for seat in range(seats):
            for number, card in enumerate(cards):
                lock = FileLock(folder / f"{card}-{seat}.lock")
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    continue
                _held.append(lock)
                return number
        if not told:
            log.info("waiting, as every GPU has its %d job(s) (jobs_per_gpu)", seats)
        told = True
        time.sleep(1)


CPU = torch.device("cpu")
DATA_SHARE = 0.4  # of a job's part of a GPU's memory; the step needs the rest


def place_data(data: Tensor, device: torch.device) -> Tensor:
    """On the device if it fits. Batches are sampled wherever it ends up."""
    if device.type == "cuda" and data.nbytes > DATA_SHARE * _own_memory(device):
        log.info("the data does not fit on the GPU, so each batch is copied there")
        return data
    return data.to(device)


def _own_memory(device: torch.device) -> float:
    """Not what happens to be free, or a run's batches would depend on its neighbours."""
    total: int = torch.cuda.get_device_properties(device).total_memory
    return total / int(os.getenv(JOBS_PER_GPU, 1))


def to_device(batch: Tensor, device: torch.device) -> Tensor:
    """As `batch.to(device)`, which would wait for all of a GPU's earlier work."""
    if batch.device.type == "cpu" and device.type == "cuda":
        return batch.pin_memory().to(device, non_blocking=True)
    return batch.to(device)


def can_use_fast_path(arithmetic: Arithmetic, device: torch.device) -> bool:
    """Finding what repeats would make a GPU wait."""
    return arithmetic.allows_fast_path and device.type == "cpu"


def autocast_convolutions(
    precision: Precision, device: torch.device
) -> AbstractContextManager[object]:
    """Only convolutions are lowered: they are most of the work, and codes need their digits."""
    if precision == "float32":
        return torch.autocast("cpu", enabled=False)
    return torch.autocast(device.type, torch.bfloat16)
