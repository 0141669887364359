import os
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest
import torch

from contrastlab.config.machine import JOBS_PER_GPU
from contrastlab.errors import ContrastlabError
from contrastlab.training import device
from contrastlab.training.device import choose_device, claim_gpu


@pytest.fixture(autouse=True)
def held(monkeypatch):
    monkeypatch.setattr(device, "_gpu_locks", [])
    return device._gpu_locks


def test_jobs_spread_over_the_cards_that_pytorch_reports(monkeypatch, tmp_path):
    cards = {"is_available": lambda: True, "device_count": lambda: 2, "set_device": lambda _: None}
    cards["get_device_properties"] = lambda number: SimpleNamespace(uuid=number)
    for name, function in cards.items():
        monkeypatch.setattr(torch.cuda, name, function)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    os.environ[JOBS_PER_GPU] = "2"
    chosen = [str(choose_device(name, 1)) for name in ("auto", "cuda", "auto", "cpu")]
    assert chosen == ["cuda:0", "cuda:1", "cuda:0", "cpu"]


def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto", 1).type == "cpu"
    with pytest.raises(ContrastlabError, match="finds no GPU"):
        choose_device("cuda", 1)


def test_job_waits_until_a_seat_is_free(held, tmp_path):
    assert [claim_gpu(["a", "b"], 1, tmp_path) for _ in range(2)] == [0, 1]
    with ThreadPoolExecutor() as pool:
        third = pool.submit(claim_gpu, ["a", "b"], 1, tmp_path)
        started_early = wait([third], timeout=0.5).done
        held[1].release()
        assert third.result(timeout=30) == 1
    assert not started_early
