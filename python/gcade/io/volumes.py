"""Reading and writing scans in any format."""

import os
from pathlib import Path

import numpy as np

from gcade.io.atomic import atomic_path
from gcade.io.names import VOLUME_ENDINGS, ending_of
from gcade.io.reading import reading
from gcade.io.scans import nifti
from gcade.volume import Volume


def read_volume(path: str | os.PathLike[str], *, series: str | None = None, threads: int | None = None) -> Volume:
    """Read a scan file or a DICOM folder."""
    path = Path(path)
    with reading(path, "scan"):
        if ending_of(path, VOLUME_ENDINGS).startswith(".nii"):
            return nifti.read(path).to_volume()
        import SimpleITK as sitk

        return Volume.from_sitk(
            sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path)
        )


def write_volume(volume: Volume, path: str | os.PathLike[str]) -> None:
    """Write a volume, in the format that the file's ending names."""
    if volume.array.dtype == bool:
        volume = Volume(volume.array.view(np.uint8), volume.geometry)
    with atomic_path(path) as scratch:
        if ending_of(scratch, VOLUME_ENDINGS).startswith(".nii"):
            nifti.write(volume, scratch)
        else:
            import SimpleITK as sitk

            sitk.WriteImage(volume.to_sitk(), scratch)
