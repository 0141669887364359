"""Locks that end with their process, also on a file system that has no `flock`."""

import errno
import fcntl
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from filelock import BaseFileLock, FileLock, SoftFileLease

NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # common on Lustre and NFS
LEASE_SECONDS = 90  # longer than NFS caches a file's times


def lock_at(path: Path) -> BaseFileLock:
    """Returns a lock whose `acquire()` raises Timeout if a living process holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as file:
        if can_flock(file):
            return FileLock(path, timeout=0.2, thread_local=False)  # longer than is_held holds it
    path.touch()  # which marks the folder as one of ours
    # A marker that its holder keeps touching. That of a killed job expires while we wait.
    return SoftFileLease(
        path.with_suffix(".lease"),
        lease_duration=LEASE_SECONDS,
        heartbeat_interval=LEASE_SECONDS / 10,
        timeout=1.1 * LEASE_SECONDS,
        thread_local=False,
    )


def is_held(path: Path) -> bool:
    """Returns whether a living process holds the lock, without waiting for it."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in NO_FLOCK:
            return isinstance(error, BlockingIOError)
    with suppress(FileNotFoundError):
        return time.time() - path.with_suffix(".lease").stat().st_mtime < LEASE_SECONDS
    return False


def can_flock(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in NO_FLOCK
    return True
