"""The machine that jobs run on: its GPUs, allocator and memory. It does not import PyTorch."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from contrastlab.errors import ContrastlabError

START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
"""Of worker processes. macOS's libraries do not survive a fork."""


class GpuUse(NamedTuple):
    """How a process uses a GPU, if it gets one."""

    tf32: bool = False
    autotune: bool = False
    memory_mb: int = 0
    """What it waits for. With 0, it takes the current card without regard to other jobs."""
    jobs: int = 1
    """The most that may share its card."""


def require_gpu() -> None:
    """Raises if no GPU works. Checks in a subprocess, to keep PyTorch out of Snakemake."""
    question = "from contrastlab.training.device import choose_device; choose_device('cuda', 1)"
    asked = subprocess.run([sys.executable, "-c", question], capture_output=True, text=True)
    if asked.returncode:
        cause = asked.stderr.rpartition("ContrastlabError: ")[2].strip()
        raise ContrastlabError(f"device is cuda, but {cause}")


ALLOCATOR_SETTINGS = {
    # glibc hands large tensors back to the system at every step, and then faults them in again.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(4 * 2**30),
    # Its cache of small blocks would then split freed tensors up, and memory would keep growing.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
}


def tune_allocator() -> dict[str, str]:
    """Sets malloc options for child processes, unless the user has already set them."""
    return {name: os.environ.setdefault(name, value) for name, value in ALLOCATOR_SETTINGS.items()}


def commit() -> str | None:
    """Returns the checkout's commit, marked if files were edited since, or None without one."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return None
    command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip()
    except OSError:
        return None


def peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round((peak if sys.platform == "darwin" else peak * 1024) / 1e6)
