"""A file system that has no flock, by a library that makes the real call fail."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import contrastlab as cl
from tests.samples import walker, write_authors_layout

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")]

TAKE = """
import sys
from pathlib import Path
from contrastlab.storage import locks
locks.LEASE_SECONDS = 2
(lock := locks.lock_at(Path(".job.lock"))).acquire()
print("held", flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True, params=["ENOSYS", "ENOLCK"])
def _no_flock(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = (
        f"#include <errno.h>\nint flock(int f, int how) {{ errno = {request.param}; return -1; }}"
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-ofail.so", "-"], input=code, text=True)
    os.environ["LD_PRELOAD"] = str(tmp_path / "fail.so")


def python(code):
    return subprocess.run([sys.executable, "-c", code], input="", capture_output=True, text=True)


def test_lock_holds_while_its_process_lives_and_no_longer(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    # On another node, so that only the lease's end can free the lock.
    elsewhere = "import socket; socket.gethostname = lambda: 'elsewhere'" + TAKE
    with subprocess.Popen([sys.executable, "-c", elsewhere], **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        assert "Timeout" in python(TAKE).stderr
        holder.send_signal(signal.SIGKILL)
    assert "elsewhere" in (tmp_path / ".job.lease").read_text()
    assert python(TAKE).stdout == "held\n"


def test_hdf5_files_are_read():
    cl.write_episodes("ours.h5", walker(count=2))
    write_authors_layout("theirs.h5", walker(count=2))
    code = "import contrastlab as cl\n"
    code += "for name in 'ours.h5', 'theirs.h5': print(len(cl.read_episodes(name)))"
    assert (done := python(code)).stdout == "2\n2\n", done.stderr
