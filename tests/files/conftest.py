import tarfile

import pytest


@pytest.fixture(scope="session")
def real_dicom(shared, tmp_path_factory):
    """Untouched LIDC-IDRI and 4D-Lung series with their outlines."""
    folder = tmp_path_factory.mktemp("real")
    with tarfile.open(shared / "data/dicom.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "dicom"
