"""The command that every rule calls. It hands its job to the build's server, or else runs it.

It imports nothing but the standard library, so that handing a job over takes no time.
"""

import json
import os
import signal
import socket
import sys
from importlib import import_module

SERVER = "CONTRASTLAB_JOB_SERVER"
"""The environment variable with the path of the server's socket: see job_server.py."""


def main() -> None:
    status = _run_on_server() if SERVER in os.environ else None
    if status is None:
        import_module("contrastlab.pipeline.job_process").main()
    elif status:
        sys.exit(status)


def _run_on_server() -> int | None:
    """Returns the job's exit status, or None if the server is gone or does not take the job."""
    request = {"arguments": sys.argv[1:], "environment": dict(os.environ), "python": sys.prefix}
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        try:
            connection.connect(os.environ[SERVER])
            socket.send_fds(connection, [b"."], [0, 1, 2])
            connection.sendall(f"{json.dumps(request)}\n".encode())
            worker = int(replies.readline())
        except (OSError, ValueError):
            return None
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the worker by itself
        signal.signal(signal.SIGTERM, lambda number, _: os.kill(worker, number))
        if not (status := replies.readline()):
            print("contrastlab: a job was killed, and may have run out of memory", file=sys.stderr)
        return int(status or 1)


if __name__ == "__main__":
    main()
