"""Reading and writing scans in any format."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from gcade.errors import InputError
from gcade.io.atomic import atomic_path
from gcade.io.names import VOLUME_FORMATS, ending_of
from gcade.io.reading import reading
from gcade.io.scans.grid import Grid
from gcade.modality import replace_nan_background, replace_padding
from gcade.volume import Volume

WRITABLE_ENDINGS = (".nii.gz", ".nii", ".nrrd", ".mha")
"""Formats of one file, which can be replaced whole."""


def read_volume(path: str | os.PathLike[str], *, series: str | None = None, threads: int | None = None) -> Volume:
    """Read a NIfTI, NRRD or MetaImage file, a folder of DICOM slices, or a multi-frame DICOM file.

    The result is right or there is an InputError that names the scan. Voxels keep the file's order, and are resampled
    only if its axes are sheared. CT padding becomes air, and a background of NaN the lowest value. `series` picks one
    of several DICOM series: by UID, by number, by words of its description, or "thinnest".
    """
    path = Path(path)
    with reading(path, "scan"):
        grid = read_grid(path, series, threads)
        stored = Volume(grid.array, modality=grid.modality)  # before any resampling can smear either fault
        replace_nan_background(stored)
        stored.require_finite()
        replace_padding(stored)
        return grid.to_volume()


def read_grid(path: Path, series: str | None = None, threads: int | None = None) -> Grid:
    """The voxels just as the file has them."""
    if not path.is_dir() and not path.is_file():
        raise InputError("There is no such file or folder.")
    if path.is_file() and (ending := ending_of(path, VOLUME_FORMATS)):
        grid: Grid = import_module(f"gcade.io.scans.{VOLUME_FORMATS[ending]}").read(path, threads)
        return grid
    from gcade.io import dicom

    return dicom.read(path, series, threads)


def write_volume(volume: Volume, path: str | os.PathLike[str]) -> None:
    """Write a volume, whole or not at all, in the format that the file's ending names."""
    if not (ending := ending_of(Path(path), WRITABLE_ENDINGS)):
        raise InputError(f"Cannot write {path}: a volume's name must end in {', '.join(WRITABLE_ENDINGS)}.")
    if volume.array.dtype in (bool, np.float16):
        volume = replace(volume, array=volume.array.astype(np.uint8 if volume.array.dtype == bool else np.float32))
    with atomic_path(path) as scratch:
        import_module(f"gcade.io.scans.{VOLUME_FORMATS[ending]}").write(volume, scratch)
