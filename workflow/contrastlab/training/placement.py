"""Where data lives while a model trains, and the arithmetic that the model uses."""

import os
from contextlib import AbstractContextManager

import torch
from torch import Tensor

from contrastlab.progress import log
from contrastlab.settings.machine import JOBS_PER_GPU
from contrastlab.settings.sections import Arithmetic, Precision

CPU = torch.device("cpu")
DATA_SHARE = 0.4  # of a job's part of a GPU's memory; the step needs the rest


def placed(data: Tensor, device: torch.device) -> Tensor:
    """On the device if it fits. Batches are sampled wherever it ends up."""
    if device.type == "cuda" and data.nbytes > DATA_SHARE * _own_memory(device):
        log.info("the data does not fit on the GPU, so each batch is copied there")
        return data
    return data.to(device)


def _own_memory(device: torch.device) -> float:
    """Not what happens to be free, or a run's batches would depend on its neighbours."""
    total: int = torch.cuda.get_device_properties(device).total_memory
    return total / int(os.getenv(JOBS_PER_GPU, 1))


def sent(batch: Tensor, device: torch.device) -> Tensor:
    """As `batch.to(device)`, which would wait for all of a GPU's earlier work."""
    if batch.device.type == "cpu" and device.type == "cuda":
        return batch.pin_memory().to(device, non_blocking=True)
    return batch.to(device)


def may_share(arithmetic: Arithmetic, device: torch.device) -> bool:
    """Finding what repeats would make a GPU wait."""
    return arithmetic.shares and device.type == "cpu"


def convolving_in(precision: Precision, device: torch.device) -> AbstractContextManager[object]:
    """Only convolutions are lowered: they are most of the work, and codes need their digits."""
    if precision == "float32":
        return torch.autocast("cpu", enabled=False)
    return torch.autocast(device.type, torch.bfloat16)
