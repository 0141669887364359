import pytest

from tests.pinned import tiny_build


@pytest.fixture(scope="package")
def tiny(tmp_path_factory):
    """The folder of the tiny build with every table and figure, and a summary of each result."""
    folder = tmp_path_factory.mktemp("tiny")
    return folder, dict(tiny_build.build(folder))
