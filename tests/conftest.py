import pytest
import torch


@pytest.fixture(autouse=True)
def _same_start():
    """Each test gets one thread and the same global seed, whatever ran before it."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
