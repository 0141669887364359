"""Chooses where a model runs."""

import os
import tempfile
import time
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from contrastlab.errors import ContrastlabError
from contrastlab.progress import log
from contrastlab.settings.machine import JOBS_PER_GPU, NO_GPU
from contrastlab.settings.sections import Device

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
        number = take_seat(
            [str(card.uuid) for card in cards], int(os.environ[JOBS_PER_GPU]), folder
        )
    torch.cuda.set_device(number)
    return torch.device("cuda", number)


def take_seat(cards: list[str], seats: int, folder: Path) -> int:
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
