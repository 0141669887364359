"""Chooses where a model runs."""

import os

import torch

from contrastlab.errors import ContrastlabError
from contrastlab.settings.sections import Device


def choose_device(wanted: Device, threads: int) -> torch.device:
    """Also sets the process up for it, and fixes the CPU threads, on which rounding depends."""
    torch.set_num_threads(threads)
    if wanted == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Adam opens any GPU that it can see
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if wanted == "cuda":
            raise ContrastlabError("device is cuda, but PyTorch finds no GPU: use device=auto")
        return torch.device("cpu")
    # cuDNN would otherwise convolve in TF32, with 10 bits of mantissa.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda")
