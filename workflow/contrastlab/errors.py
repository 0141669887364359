"""The errors that are told to the user in a line, with no traceback."""

import errno


class ContrastlabError(Exception):
    """A problem that the user can mend. Its message names the cause."""


EXPECTED = (ContrastlabError, OSError, MemoryError, KeyboardInterrupt)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explained(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, MemoryError):
        return "out of memory: run fewer jobs at once, or lower the batch size or the data's size"
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return (
            f"no room to write {error.filename or 'a file'} ({error.strerror}): free some space, "
            "and run again to continue"
        )
    return str(error)
