"""The faster route for matrix products must not cost precision, or outlast a training."""

import pytest
import torch

from contrastlab.training.device import CPU, wide_products


def flags():
    return torch.backends.mkldnn.matmul.fp32_precision, torch.backends.cuda.matmul.fp32_precision


@pytest.mark.parametrize("shape", [(64, 32, 32), (96, 3456, 256), (2048, 512, 512), (16, 9000, 27)])
def test_wide_products_are_as_exact_as_float32(shape):
    rng = torch.Generator().manual_seed(0)
    left, right = torch.randn(shape[:2], generator=rng), torch.randn(shape[1:], generator=rng)
    exact = left.double() @ right.double()
    with wide_products(CPU):
        found = left @ right
    assert (found - exact).norm() / exact.norm() < 1e-5  # bfloat16 would give 2e-3


@pytest.mark.parametrize(
    ("features", "precision"),
    [
        ({"avx512_bf16": True, "amx_tile": False}, "medium"),
        ({"avx512_bf16": True, "amx_tile": True}, "highest"),
        ({"avx512_bf16": False, "amx_tile": False}, "highest"),
        ({"bf16": True}, "highest"),
    ],
)
def test_only_a_processor_that_cannot_round_is_let_to(monkeypatch, features, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    before = flags()
    with wide_products(CPU):
        assert torch.get_float32_matmul_precision() == precision
    assert flags() == before
    assert torch.get_float32_matmul_precision() == "highest"
    with wide_products(torch.device("cuda")):
        assert flags() == before


def test_the_callers_own_precision_stays(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    usual, torch.backends.mkldnn.matmul.fp32_precision = flags()[0], "tf32"
    try:
        with wide_products(CPU):
            assert flags()[0] == "tf32"
        assert flags()[0] == "tf32"
    finally:
        torch.backends.mkldnn.matmul.fp32_precision = usual
