"""The machine that jobs run on: its GPUs, allocator and memory. It does not import PyTorch."""

import os
import resource
import subprocess
import sys
from pathlib import Path

from contrastlab.errors import ContrastlabError

JOBS_PER_GPU = "CONTRASTLAB_JOBS_PER_GPU"
"""The environment variable that passes `jobs_per_gpu` to jobs. If unset, there is no limit."""

NO_GPU = "device is cuda, but PyTorch finds no GPU: use device=auto"


def require_gpu() -> None:
    """Raises if there is no GPU. Checks in a subprocess, to keep PyTorch out of Snakemake."""
    question = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if subprocess.run([sys.executable, "-c", question], capture_output=True).returncode:
        raise ContrastlabError(NO_GPU)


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
