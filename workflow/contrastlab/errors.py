"""The errors that are told to the user in a line, with no traceback."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class ContrastlabError(Exception):
    """A problem that the user can fix. Its message names the cause."""


class Diverged(ContrastlabError):
    """A loss or a code is not finite."""


USER_ERRORS = (ContrastlabError, OSError, MemoryError, KeyboardInterrupt)
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def errors_of(place: object) -> Iterator[None]:
    """Starts the block's errors with `place`, such as a file, unless they name it already."""
    try:
        yield
    except ContrastlabError as error:
        if str(error).startswith(str(place)):
            raise
        raise ContrastlabError(f"{place}: {error}") from error


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Makes one line of any failure in code, or on content, that is not ours."""
    try:
        yield
    except (ContrastlabError, MemoryError):
        raise
    except Exception as error:
        said = " ".join(str(error).split())
        raise ContrastlabError(f"{culprit}: {type(error).__name__}: {said}") from error


def error_message(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, MemoryError):
        return "out of memory: run fewer jobs at once, or lower the batch size or the data's size"
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        return (
            f"no room to write {error.filename or 'a file'} ({error.strerror}): free some space, "
            "and run again to continue"
        )
    return str(error)
