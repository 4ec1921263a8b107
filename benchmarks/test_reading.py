"""Reading a full-size CT scan, against SimpleITK's default calls: pytest benchmarks/test_reading.py"""

import numpy as np
import pytest
import SimpleITK as sitk

from gcade import Geometry, Volume, read_volume
from gcade.io.findings_csv import read_findings
from gcade.io.tables import write_csv
from scan_files import save, slices


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """300 slices of 512 x 512: a noisy body in noisy air, and padding outside the reconstructed circle."""
    folder = tmp_path_factory.mktemp("scan")
    radius = np.hypot(*np.indices((512, 512)) - 255.5)
    noise = np.random.default_rng(0).integers(-20, 20, (300, 512, 512), dtype=np.int16)
    array = np.where(radius > 256, np.int16(-3024), np.where(radius < 180, 40, -1000).astype(np.int16) + noise)
    volume = Volume(array, Geometry((0.7, 0.7, 1.25)))
    sitk.WriteImage(volume.to_sitk(), folder / "scan.nii.gz")
    return {"nifti": folder / "scan.nii.gz", "dicom": save(folder / "dicom", slices(volume))}


def read_with_sitk(path):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path)


@pytest.mark.parametrize("read", [read_volume, read_with_sitk])
@pytest.mark.parametrize("kind", ["nifti", "dicom"])
def test_scan(benchmark, files, kind, read):
    benchmark.group = kind
    benchmark.pedantic(read, [files[kind]], rounds=7, warmup_rounds=1)


def test_findings_table(benchmark, tmp_path):
    values = np.random.default_rng(0).uniform(-200, 200, (50_000, 4)).tolist()
    header = "seriesuid", "coordX", "coordY", "coordZ", "probability"
    write_csv(tmp_path / "found.csv", header, [(f"case-{row // 50}", *cells) for row, cells in enumerate(values)])
    benchmark.pedantic(read_findings, [tmp_path / "found.csv"], rounds=5, warmup_rounds=1)
