"""Choosing a card, and sharing it."""

import os
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch

from contrastlab.config.machine import GpuUse
from contrastlab.errors import ContrastlabError
from contrastlab.training import gpus
from contrastlab.training.device import CPU, choose_device
from contrastlab.training.gpus import claim_gpu
from contrastlab.training.run_record import describe_machine
from tests.samples import build_of
from tests.simulated_gpu import CUDA, simulated_gpu


@pytest.fixture(autouse=True)
def claims(monkeypatch, tmp_path):
    monkeypatch.setattr(gpus, "_claims", [])
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    return gpus._claims


def install_nvidia_smi(folder, line):
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\necho '{line}'")
    (folder / "nvidia-smi").chmod(0o755)


def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_an_error(caplog):
    assert (choose_device("auto", 1), caplog.text) == (CPU, "")
    with pytest.raises(ContrastlabError, match="finds no GPU"):
        choose_device("cuda", 1)


@pytest.mark.parametrize(
    ("card", "advice"),
    [
        ("NVIDIA A100, 535.104.05, 8.0", "A100 has driver 535.104.05: install PyTorch's CUDA 12.6"),
        ("NVIDIA A100, 470.82.01", "have the driver updated"),
        ("NVIDIA B200, 570.86.10, 10.0", "have the driver updated"),
        ("NVIDIA H100, 580.65.06, 9.0", "install PyTorch's CUDA 13 build"),
    ],
)
def test_job_that_slurm_gave_a_gpu_stops_if_pytorch_finds_none(card, advice, tmp_path, caplog):
    install_nvidia_smi(tmp_path, card)
    assert choose_device("auto", 1) == CPU
    assert advice in caplog.text
    os.environ["SLURM_STEP_GPUS"] = "0"
    with pytest.raises(ContrastlabError, match=advice):
        choose_device("auto", 1)
    assert choose_device("cpu", 1) == CPU


def test_card_that_the_build_has_no_kernels_for_stops_at_once(tmp_path, monkeypatch):
    def launch(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nand advice on debugging")

    install_nvidia_smi(tmp_path, "Tesla V100, 580.65.06, 7.0")
    monkeypatch.setattr(torch, "ones", launch)
    with simulated_gpu(), pytest.raises(ContrastlabError, match=r"available\).*V100.*cu126"):
        choose_device("auto", 1)


def options_of(rule, **settings):
    build = build_of("paper", games="pong", seeds=1, **settings)
    return [job.options for job in build.graph.jobs.values() if job.rule == rule]


def test_tf32_and_autotuning_are_off_unless_asked_for_and_are_recorded():
    for settings in ({"precision": "tf32", "cudnn_autotune": True}, {}):
        with simulated_gpu():
            use = GpuUse(**options_of("train", **settings)[0]["gpu"])
            recorded = describe_machine(device := choose_device("auto", 1, use))
        assert (device, recorded["tf32"], recorded["cudnn_autotune"]) == (
            CUDA,
            *[bool(settings)] * 2,
        )
        assert torch.backends.cuda.matmul.allow_tf32 == bool(settings)
    assert not any(one["gpu"]["tf32"] for one in options_of("probe", precision="tf32"))


def test_counting_the_majority_class_asks_for_no_gpu():
    jobs = [job for job in build_of().graph.jobs.values() if job.step == "probe"]
    found = {(job.spec.features == "majority", job.rule, job.options["device"]) for job in jobs}
    assert found == {(True, "score", "cpu"), (False, "probe", "auto")}


def test_jobs_spread_over_the_cards_that_they_fit(tmp_path):
    sizes = {"small": 8000, "large": 24_000}
    assert [claim_gpu(sizes, mb, 3, tmp_path) for mb in (9000, 4000, 4000, 4000)] == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("held", "wanted", "max_jobs"),
    [(8500, 8500, 2), (1000, 1000, 1), (1000, 99_000, 2), (99_000, 1000, 2)],
)
def test_job_waits_until_there_is_room(held, wanted, max_jobs, claims, tmp_path):
    claim_gpu({"card": 16_000}, held, max_jobs, tmp_path)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(claim_gpu, {"card": 16_000}, wanted, max_jobs, tmp_path)
        started_early = wait([second], timeout=0.3).done
        claims[0].release()
        assert second.result(timeout=30) == 0
    assert not started_early
