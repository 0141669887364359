"""The `contrastlab` command."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from contrastlab.cli.arguments import parser
from contrastlab.errors import USER_ERRORS, error_message
from contrastlab.progress import log


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    to_terminal = logging.StreamHandler()
    if words[:1] in (["run"], ["extend"]) and words[1:] not in (["-h"], ["--help"]):
        # The rest is mostly Snakemake's.
        options = argparse.Namespace(command=f"{words[0]}:{words[0]}", arguments=words[1:])
    else:
        options = parser().parse_args(words)
    log.addHandler(to_terminal)
    log.setLevel(logging.INFO)
    try:
        # Imported only now, so that --help does not wait for torch.
        resolve_name(f"contrastlab.cli.{options.command}")(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except USER_ERRORS as error:
        print(f"contrastlab: {error_message(error)}", file=sys.stderr)
        return 1
    finally:
        log.removeHandler(to_terminal)
    return 0
