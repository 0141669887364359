"""Imports PyTorch and Matplotlib once for a build on one machine, and forks a worker for each job.

Importing them takes longer than a small job. A job that is not taken runs in its own process.
"""

import atexit
import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn

from contrastlab.jobs.graph import TRAINING_RULES
from contrastlab.pipeline import job_process
from contrastlab.pipeline.run_job import SERVER
from contrastlab.storage.checkpoints import STOP_SIGNALS

# Libraries start their threads on import, and a fork keeps none of them.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
GPU_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # of NVIDIA, ROCm and WSL
TRAINING_STEPS = (*TRAINING_RULES, "probe")  # by prefix


def start_server() -> "subprocess.Popen[bytes] | None":
    """Starts a server for the jobs of this process. It ends when this process does."""
    if sys.platform != "linux":  # macOS's libraries do not survive a fork
        return None
    folder = tempfile.mkdtemp(prefix="contrastlab-")  # which only this user can enter
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(path := f"{folder}/jobs")
        except OSError:  # a socket's path is limited to 107 bytes
            shutil.rmtree(folder)
            return None
        listener.listen(socket.SOMAXCONN)
        os.environ[SERVER] = path
        return subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            pass_fds=[listener.fileno()],
        )


def serve(listener: socket.socket) -> None:
    """Takes jobs until standard input is closed."""
    gc.disable()
    usual = {number: signal.signal(number, signal.SIG_IGN) for number in STOP_SIGNALS}
    workers = set[int]()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        workers -= {pid for pid in workers if os.waitpid(pid, os.WNOHANG)[0]}
        with listener.accept()[0] as connection, connection.makefile("rb") as lines:
            streams = socket.recv_fds(connection, 1, 3)[1]
            line = lines.readline()
            if line.endswith(b"\n") and _prepare(request := json.loads(line)):
                if not (pid := os.fork()):
                    listener.close()
                    for number, handler in usual.items():
                        signal.signal(number, handler)
                    _work(request, streams, connection)
                workers.add(pid)
            for stream in streams:
                os.close(stream)


def _prepare(request: dict[str, Any]) -> bool:
    """Imports the job's code, and returns whether a fork can run it."""
    options = job_process.parse(request["arguments"])
    if request["python"] != sys.prefix or options.threads > 1 or options.step == "train_agent":
        return False
    # If the code was edited, this ends the server, and the job's own process gives the error.
    job_process.load_entry_point(options.step)
    if options.arguments.get("device", "cpu") != "cpu" and any(map(os.path.exists, GPU_FILES)):
        return False  # CUDA does not survive a fork, and counting cards can start it
    if "picture" in options.arguments:
        resolve_name(job_process.DRAW_RESULT)
    if options.step.startswith(TRAINING_STEPS):
        import_module("torch._dynamo")  # which the first optimizer imports, in seconds
        import_module("numba.core.registry").cpu_target.target_context.refresh()
    return True


def _work(request: dict[str, Any], streams: list[int], connection: socket.socket) -> NoReturn:
    """Runs the job as its own process would, and replies with its exit status."""
    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.environ.clear()
        os.environ.update(request["environment"])
        sys.argv[1:] = request["arguments"]
        connection.sendall(b"%d\n" % os.getpid())
        threading.Thread(target=_die_with, args=[connection], daemon=True).start()
        job_process.main()
        status = 0
    finally:
        try:
            atexit._run_exitfuncs()  # for those of a user's method
            sys.stdout.flush()
            connection.sendall(b"%d\n" % status)
        finally:
            os._exit(status)


def _die_with(connection: socket.socket) -> None:
    """Killing the process that Snakemake started kills the job."""
    connection.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    socket_of_server = socket.socket(fileno=int(sys.argv[1]))
    try:
        serve(socket_of_server)
    finally:
        shutil.rmtree(Path(socket_of_server.getsockname()).parent)
        os._exit(0)  # unloading PyTorch would take a second
