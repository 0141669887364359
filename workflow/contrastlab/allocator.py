"""The memory allocator's settings, which a process reads only when it starts."""

import os

SETTINGS = {
    # glibc hands large tensors back to the system at every step, and then faults them in again.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(4 * 2**30),
    # Its cache of small blocks would then split freed tensors up, and memory would keep growing.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
}


def tune_allocator() -> dict[str, str]:
    """For the processes that this one starts. The user's own values stand."""
    return {name: os.environ.setdefault(name, value) for name, value in SETTINGS.items()}
