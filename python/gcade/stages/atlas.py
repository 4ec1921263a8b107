"""Standardised coordinates: where each voxel of a scan lies in a few atlases, on average (eq. 9).

Every function takes prepared volumes: int16 [z, y, x] with canonical axes and isotropic voxels of `voxel_mm`, which is
the same for the atlases and for the scans that are registered to them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.errors import InputError

MAX_ATLASES = 5
MAX_ATLAS_VOXELS = 1 << 24
MAX_OFFSET_MM = 1e6
MRF_LEVELS = _core.MRF_LEVELS


@dataclass(frozen=True, eq=False)
class CoordinateGrid:
    """Standardised x, y and z in mm, float32 [3, gz, gy, gx], to be interpolated trilinearly.

    On every axis, node k lies at voxel index `first_vox + k * step_vox`. The nodes enclose the volume.
    """

    values: NDArray[np.float32]
    first_vox: float
    step_vox: float


def _block_vox(voxel_mm: float) -> int:
    if not 0.001 <= voxel_mm <= 1000:
        raise InputError(f"voxel_mm is {voxel_mm}; standardised coordinates need voxels of 0.001 to 1000 mm.")
    return _core.atlas_block_vox(voxel_mm)


def make_atlas(levels: NDArray[np.int16], voxel_mm: float, threads: int) -> NDArray[np.int16]:
    """The means of the smallest blocks of whole voxels that are at least 5 mm wide."""
    return _core.block_means(levels, _block_vox(voxel_mm), threads)


def _is_array(array: object, dtype: type, axes: int) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == axes and array.size > 0


@dataclass(frozen=True, eq=False)
class Atlases:
    """One to five results of `make_atlas`, each with the way from its own frame to the one that they share.

    `offsets_mm[i]` is float32 [3, gz, gy, gx] on the coordinate grid of `images[i]`: what to add to the x, y and z
    of a point, measured from the centre of that image's first voxel, to get its standardised coordinates.
    """

    images: tuple[NDArray[np.int16], ...]
    offsets_mm: tuple[NDArray[np.float32], ...]

    def __post_init__(self) -> None:
        if not 1 <= len(self.images) <= MAX_ATLASES or len(self.offsets_mm) != len(self.images):
            raise InputError(
                f"There are {len(self.images)} atlases and {len(self.offsets_mm)} sets of offsets; "
                f"a model holds 1 to {MAX_ATLASES} atlases, with one set each."
            )
        for number, (image, offsets_mm) in enumerate(zip(self.images, self.offsets_mm, strict=True), 1):
            if not _is_array(image, np.int16, 3) or image.size > MAX_ATLAS_VOXELS:
                raise InputError(f"Atlas {number} is not a 3D int16 array of 1 to {MAX_ATLAS_VOXELS} voxels.")
            if not (_is_array(offsets_mm, np.float32, 4) and len(offsets_mm) == 3):
                raise InputError(f"The offsets of atlas {number} are not a float32 array of shape [3, z, y, x].")
            if not np.all(np.abs(offsets_mm) < MAX_OFFSET_MM):
                raise InputError(f"The offsets of atlas {number} are not all numbers under {MAX_OFFSET_MM:g} mm.")

    @classmethod
    def build(cls, images: Sequence[NDArray[np.int16]], voxel_mm: float, threads: int) -> Atlases:
        """Register the atlases to one another. Their common frame is their mean shape, about their mean centre."""
        atlas_mm = _block_vox(voxel_mm) * voxel_mm
        to_centers_mm = [(1 - np.array(image.shape[::-1])) / 2 * atlas_mm for image in images]
        centered = cls(tuple(images), tuple(offset.astype(np.float32).reshape(-1, 1, 1, 1) for offset in to_centers_mm))
        offsets_mm = []
        for image in images:
            standard_mm, first_vox, step_vox = _core.locate(
                image, atlas_mm, 1, images, centered.offsets_mm, MRF_LEVELS, threads
            )
            own_mm = (np.indices(standard_mm.shape[1:])[::-1] * step_vox + first_vox) * atlas_mm
            offsets_mm.append(np.ascontiguousarray(standard_mm - own_mm, np.float32))
        return cls(centered.images, tuple(offsets_mm))

    def coordinates(
        self, levels: NDArray[np.int16], voxel_mm: float, threads: int, *, mrf_levels: int = MRF_LEVELS
    ) -> CoordinateGrid:
        """Register a scan to each atlas and average. With `mrf_levels=0` the registration is affine."""
        block_vox = _block_vox(voxel_mm)
        return CoordinateGrid(
            *_core.locate(levels, voxel_mm, block_vox, self.images, self.offsets_mm, mrf_levels, threads)
        )
