"""The errors that are told to the user in a line, with no traceback."""

import errno


class ContrastlabError(Exception):
    """A problem that the user can fix. Its message names the cause."""


class Diverged(ContrastlabError):
    """A loss or a code is not finite."""


USER_ERRORS = (ContrastlabError, OSError, MemoryError, KeyboardInterrupt)
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
