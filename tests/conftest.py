import gc
import os
import time
from unittest import mock

import pytest
import torch
from filelock import FileLock

from tests.builds import SMALL, TABLE, snakemake

gc.set_threshold(50_000)  # by default, scanning the libraries' objects takes 8% of the time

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
def small_build(tmp_path_factory, worker_id):
    """A folder with three rows of Table 3 and Figure 1, and the seconds that it took. Copy it."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent  # one build serves all the workers
    folder, seconds = shared / "small", shared / "small_seconds.txt"
    with FileLock(shared / "small.lock"):
        if not seconds.exists():
            folder.mkdir(exist_ok=True)
            began = time.monotonic()
            snakemake(folder, *SMALL, target=f"{TABLE} results/figure1.pdf")
            seconds.write_text(str(time.monotonic() - began))
    return folder, float(seconds.read_text())
