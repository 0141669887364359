"""The error that users see as one line, without a traceback."""


class ContrastlabError(Exception):
    """Bad input, or work that cannot go on. The message names the cause and, if known, the mend."""
