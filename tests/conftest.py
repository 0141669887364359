import os
import time
from unittest import mock

import pytest
import torch

from tests.builds import SMALL, TABLE, snakemake

# Groups with more tests start first. These slow files would otherwise run last, on one core.
STARTED_WITH = {
    "tests/pinned/test_revisions.py": "tests/data/sources/test_arrays.py",
    "tests/pipeline/test_kills.py": "tests/data/sources/test_images.py",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Sends tests that share a fixture to one worker, since some fixtures take minutes."""
    for item in items:
        file = item.nodeid.partition("::")[0]
        file = STARTED_WITH.get(file, file)
        item.add_marker(pytest.mark.xdist_group("tiny" if "tiny" in item.fixturenames else file))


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


@pytest.fixture(scope="session")
def small_build(tmp_path_factory):
    """A folder with three rows of Table 3 and Figure 1, and the seconds that it took. Copy it."""
    folder, began = tmp_path_factory.mktemp("small"), time.monotonic()
    snakemake(folder, *SMALL, target=f"{TABLE} results/figure1.pdf")
    return folder, time.monotonic() - began
