"""Jobs are forked only where a fork is safe."""

import json
import runpy
import sys

import pytest

from contrastlab.config import machine
from contrastlab.pipeline import job_process, job_server


@pytest.mark.parametrize(
    ("has_driver", "device", "is_forked"),
    [(True, "auto", False), (True, "cpu", True), (False, "auto", True)],
)
def test_a_job_that_may_use_a_card_is_not_forked_and_cuda_is_not_asked(
    monkeypatch, tmp_path, has_driver, device, is_forked
):
    driver = tmp_path / "nvidiactl"
    if has_driver:
        driver.touch()
    monkeypatch.setattr(job_server, "GPU_FILES", [driver])
    monkeypatch.setattr(job_process, "load_entry_point", lambda step: None)
    for name in ("device_count", "is_available"):
        monkeypatch.setattr(f"torch.cuda.{name}", lambda: pytest.fail("this can start CUDA"))
    arguments = ["score", json.dumps({"device": device}), "--log", "job.log"]
    assert job_server._prepare({"python": sys.prefix, "arguments": arguments}) == is_forked


def test_nothing_is_forked_on_a_mac(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert job_server.start_server() is None
    assert runpy.run_path(machine.__file__)["START_METHOD"] == "spawn"
