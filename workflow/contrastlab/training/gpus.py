"""Finds a GPU that works and has room for a job, or says why there is none."""

import os
import re
import shutil
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from filelock import BaseFileLock, FileLock, Timeout

from contrastlab.config.machine import GpuUse
from contrastlab.errors import ContrastlabError
from contrastlab.progress import log

SET_BY_SLURM = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")
CONTEXT_MB = 1000  # for CUDA's context and cuDNN's workspace, in each process
OUT_OF_MEMORY = re.compile(r"(CUDA|HIP) (error: )?out of memory|(BLAS|DNN)_STATUS_\w*ALLOC")

_claims: list[BaseFileLock] = []  # kept until the process exits


class Card(NamedTuple):
    total_mb: int
    used_mb: int = 0
    exclusive: bool = False
    """Whether its compute mode admits only one process."""


def hide_gpus() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # or Adam would initialise CUDA


def open_gpu(use: GpuUse, required: bool) -> torch.device | None:
    """Returns None if there is no usable GPU, unless one is required or SLURM has given one."""
    if not torch.cuda.is_available():
        if required or any(os.getenv(name) for name in SET_BY_SLURM):
            raise ContrastlabError(_advice("PyTorch finds no GPU"))
        if os.getenv("CUDA_VISIBLE_DEVICES") not in ("", "-1") and installed_cards():
            log.warning("using the CPU. %s", _advice("PyTorch finds no GPU"))
        elif torch.backends.mps.is_available():
            log.info("using the CPU: Apple's GPUs are not supported")
        return None
    try:
        with explaining_full_gpu():
            number = torch.cuda.current_device()  # starts CUDA, before which MIG is miscounted
            if use.memory_mb:
                folder = Path(tempfile.gettempdir(), f"contrastlab-{os.getuid()}")
                number = claim_gpu(visible_cards(), use.memory_mb + CONTEXT_MB, use.jobs, folder)
            torch.cuda.set_device(device := torch.device("cuda", number))
            torch.ones(1, device=device).add(1).item()  # PyTorch lists cards that it cannot use
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        problem = f"PyTorch cannot compute on the GPU ({cause})"
        busy = f"{problem}. Another program holds it: set CUDA_VISIBLE_DEVICES to a free one"
        raise ContrastlabError(busy if "busy" in cause else _advice(problem)) from error
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = use.tf32
    torch.backends.cudnn.benchmark = use.autotune
    return device


@contextmanager
def keeping_gpu_flags() -> Iterator[None]:
    """Restores what `open_gpu` sets, for a program that calls us."""
    cudnn: Any = torch.backends.cudnn
    matmul = torch.backends.cuda.matmul
    flags = [(one, "fp32_precision") for one in (matmul, cudnn.conv, cudnn.rnn)]
    flags += [(matmul, "allow_tf32"), (cudnn, "allow_tf32"), (cudnn, "benchmark")]
    with ExitStack() as stack:
        for owner, name in flags if torch.cuda.is_available() else ():
            with suppress(RuntimeError):  # PyTorch hides allow_tf32 once fp32_precision is set
                stack.callback(setattr, owner, name, getattr(owner, name))
        yield


def visible_cards() -> dict[str, Card]:
    """Returns PyTorch's cards by id, with what nvidia-smi knows of their use."""
    listed = {row[0]: row[1:] for row in _nvidia_smi("uuid,memory.used,compute_mode")}
    cards = {}
    for card in map(torch.cuda.get_device_properties, range(torch.cuda.device_count())):
        used, mode = listed.get(f"GPU-{card.uuid}", ("", ""))  # it lists no slice of MIG
        used_mb = int(used) * 2**20 // 10**6 if used.isdecimal() else 0
        cards[str(card.uuid)] = Card(card.total_memory // 10**6, used_mb, "Exclusive" in mode)
    return cards


def installed_cards() -> list[list[str]]:
    """Returns each card's name, driver version and, from driver 510, compute capability."""
    return _nvidia_smi("name,driver_version,compute_cap") or _nvidia_smi("name,driver_version")


def _nvidia_smi(fields: str) -> list[list[str]]:
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    asked = subprocess.run(command, capture_output=True, text=True)
    return [] if asked.returncode else [line.split(", ") for line in asked.stdout.splitlines()]


def _advice(problem: str) -> str:
    """Says which of PyTorch's builds fits the card and the driver."""
    version, cuda = torch.__version__, torch.version.cuda
    if torch.version.hip:
        return f"{problem}. PyTorch {version} is built for ROCm: see rocm-smi, or set device=cpu"
    build = f"PyTorch {version} is built for {f'CUDA {cuda}' if cuda else 'CPUs only'}"
    if not (cards := installed_cards()):
        return f"{problem}, and nvidia-smi lists none. {build}. To use the CPU, set device=cpu"
    name, driver, *known = cards[0]
    series, capability = int(driver.partition(".")[0]), float(known[0]) if known else 0
    if series < 525 or (capability >= 10 and series < 580):
        fix = "have the driver updated to 580 or later"
    elif capability < 5:
        fix = "use a newer card"
    elif capability < 7.5 or series < 580:
        fix = "install PyTorch's CUDA 12.6 build (cu126), which its Get Started page lists"
    else:
        fix = (
            "install PyTorch's CUDA 13 build, the default on Linux, and check CUDA_VISIBLE_DEVICES"
        )
    return f"{problem}. {build}, and the {name} has driver {driver}: {fix}, or set device=cpu"


def claim_gpu(cards: Mapping[str, Card], wanted_mb: int, max_jobs: int, folder: Path) -> int:
    """Waits until a GPU has room for the job, and returns its index.

    A claim is a locked file, so it ends with its process. A job that is too large for any card
    gets the one with most room to itself, since its size is only an estimate.
    """
    with FileLock(folder / "claims.lock"):
        ours = {name: sum(_claimed_mb(folder / name)) for name in cards}
    sizes = {name: one.total_mb - max(one.used_mb - ours[name], 0) for name, one in cards.items()}
    wanted_mb, logged = min(wanted_mb, max(sizes.values())), False
    while True:
        with FileLock(folder / "claims.lock"):
            taken = {card: list(_claimed_mb(folder / card)) for card in sizes}
            for card in sorted(sizes, key=lambda card: (len(taken[card]), cards[card].used_mb)):
                places = 1 if cards[card].exclusive else max_jobs
                if len(taken[card]) < places and sum(taken[card]) + wanted_mb <= sizes[card]:
                    _claims.append(FileLock(folder / card / f"{uuid.uuid4()}.{wanted_mb}"))
                    _claims[-1].acquire()
                    return list(sizes).index(card)
        if not logged:
            log.info("waiting for a GPU with %d MB free, and under %d job(s)", wanted_mb, max_jobs)
        logged = True
        time.sleep(1)


def _claimed_mb(folder: Path) -> Iterator[int]:
    for path in folder.glob("*"):
        try:
            with FileLock(path, blocking=False):
                path.unlink()
        except Timeout:
            yield int(path.suffix[1:])


@contextmanager
def explaining_full_gpu() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ContrastlabError) as error:  # the second, from a user's code
        if not OUT_OF_MEMORY.search(str(error)):
            raise
        raise ContrastlabError(
            "the GPU ran out of memory: set jobs_per_gpu=1, end other programs on it, or use a "
            "larger card. precision=bfloat16 and a smaller batch_size need less, and make new runs"
        ) from error
