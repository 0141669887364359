"""Where data lives while a model trains, and the arithmetic that the model uses."""

from contextlib import AbstractContextManager

import torch
from torch import Tensor

from contrastlab.progress import log
from contrastlab.settings.sections import Arithmetic, Precision

CPU = torch.device("cpu")
DATA_SHARE = 0.4  # of a GPU's free memory; the step and other seeds need the rest


def placed(data: Tensor, device: torch.device) -> Tensor:
    """On the device if it fits. Batches are sampled wherever it ends up."""
    if device.type == "cuda" and data.nbytes > DATA_SHARE * torch.cuda.mem_get_info(device)[0]:
        log.info("the data does not fit on the GPU, so each batch is copied there")
        return data
    return data.to(device)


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
