"""Choosing a card, and sharing it."""

import os
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch

import contrastlab as cl
from contrastlab.config.machine import GpuUse
from contrastlab.errors import ContrastlabError
from contrastlab.training import gpus
from contrastlab.training.device import CPU, choose_device
from contrastlab.training.gpus import Card, claim_gpu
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
    sizes = {"small": Card(8000), "large": Card(24_000)}
    assert [claim_gpu(sizes, mb, 3, tmp_path) for mb in (9000, 4000, 4000, 4000)] == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("held", "wanted", "max_jobs"),
    [(8500, 8500, 2), (1000, 1000, 1), (1000, 99_000, 2), (99_000, 1000, 2)],
)
def test_job_waits_until_there_is_room(held, wanted, max_jobs, claims, tmp_path):
    claim_gpu({"card": Card(16_000)}, held, max_jobs, tmp_path)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(claim_gpu, {"card": Card(16_000)}, wanted, max_jobs, tmp_path)
        started_early = wait([second], timeout=0.3).done
        claims[0].release()
        assert second.result(timeout=30) == 0
    assert not started_early


def test_card_that_others_fill_is_passed_over(tmp_path):
    cards = {"full": Card(80_000, 79_000), "used": Card(24_000, 3000), "idle": Card(24_000)}
    assert [claim_gpu(cards, 4000, 2, tmp_path) for _ in range(4)] == [2, 1, 2, 1]


def test_memory_of_our_own_jobs_counts_once(tmp_path):
    assert claim_gpu({"a": Card(16_000), "b": Card(16_000)}, 7000, 2, tmp_path) == 0
    cards = {"a": Card(16_000, 7000), "b": Card(16_000, 15_000)}
    assert claim_gpu(cards, 7000, 2, tmp_path) == 0


def test_exclusive_card_takes_one_job(tmp_path):
    cards = {"alone": Card(80_000, exclusive=True), "shared": Card(80_000)}
    assert [claim_gpu(cards, 4000, 2, tmp_path) for _ in range(3)] == [0, 1, 1]


@pytest.mark.parametrize(
    ("line", "card"),
    [
        ("GPU-simulated, 1000, Exclusive_Process", Card(16_000, 1048, True)),
        ("GPU-simulated, [Insufficient Permissions], Default", Card(16_000)),
        ("GPU-whole-card, 1000, Default", Card(16_000)),
    ],
)
def test_use_of_a_card_is_read_from_nvidia_smi(line, card, tmp_path):
    install_nvidia_smi(tmp_path, line)
    with simulated_gpu():
        assert gpus.visible_cards() == {"simulated": card}


def test_slices_are_counted_once_cuda_has_started(claims):
    started = []
    with simulated_gpu() as card:
        torch.cuda.current_device = lambda: started.append(True) or 0
        torch.cuda.device_count = lambda: 1 if started else 4
        torch.cuda.get_device_properties = [card].__getitem__
        assert choose_device("auto", 1, GpuUse(memory_mb=100)) == CUDA
    assert len(claims) == 1


def test_busy_card_is_not_blamed_on_pytorch(monkeypatch):
    def launch(*_, **__):
        raise RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable")

    monkeypatch.setattr(torch, "ones", launch)
    with simulated_gpu(), pytest.raises(ContrastlabError, match="Another program holds it"):
        choose_device("auto", 1)


def test_callers_card_is_kept():
    with simulated_gpu():
        torch.cuda.current_device = lambda: 3
        assert choose_device("auto", 1) == torch.device("cuda", 3)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (torch.backends.cudnn, "benchmark", True),
        (torch.backends.cudnn, "allow_tf32", True),
        (torch.backends.cuda.matmul, "allow_tf32", True),
        (torch.backends.cuda.matmul, "fp32_precision", "tf32"),
    ],
)
def test_callers_flags_are_kept(owner, name, value):
    episodes = cl.collect("shapes", preset="smoke")
    with simulated_gpu() as card, gpus.keeping_gpu_flags():
        setattr(owner, name, value)
        cl.train(episodes, preset="smoke", training={"epochs": 1})
        assert card.launches
        assert getattr(owner, name) == value


def test_rocm_is_named_and_its_full_card_explained(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    with pytest.raises(ContrastlabError, match="built for ROCm"):
        choose_device("cuda", 1)
    with pytest.raises(ContrastlabError, match="ran out of memory"), gpus.explaining_full_gpu():
        raise torch.OutOfMemoryError("HIP out of memory. Tried to allocate 2.00 GiB")


def test_mac_says_that_it_uses_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    caplog.set_level("INFO", "contrastlab")
    assert choose_device("auto", 1) == CPU
    assert "Apple's GPUs" in caplog.text
