import os
from unittest import mock

import pytest
import torch


@pytest.fixture(autouse=True)
def _same_start():
    """Each test gets one thread, the same seed and the same environment, whatever ran before."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def float64():
    """For twins to be compared tightly. In float32, rounding puts some ReLU inputs across zero."""
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)
