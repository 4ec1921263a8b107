import pytest

from reviewing import write_scans


@pytest.fixture
def dataset(tmp_path):
    return write_scans(tmp_path / "data")
